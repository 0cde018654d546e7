// Small inputs in each tool's format, with made-up figures.
#pragma once

#include <array>

namespace hopscope::samples {

constexpr const char* kOsu = R"(# OSU MPI Latency Test v7.1
# Datatype: MPI_CHAR.
# Size       Avg Latency(us)
1                       1.25
2                       1.26
4                       1.31
)";

constexpr const char* kOsuCollective = R"(# OSU MPI Gatherv Latency Test v7.1
# Size       Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations  Validation
4                       2.00              0.50            900.00        1000        Pass
8                       2.10              0.50            910.00        1000        Pass
)";

constexpr const char* kImb = R"(#    Intel(R) MPI Benchmarks 2021.3, MPI-1 part
# Maximum message length in bytes:   1048576
# List of Benchmarks to run:
# PingPong
# Benchmarking PingPong
# #processes = 2
       #bytes #repetitions      t[usec]   Mbytes/sec
            0         1000         2.00         0.00
      1048576           40       100.00     10485.76
)";

constexpr const char* kStream = R"(This system uses 8 bytes per array element.
Array size = 50000000 (elements), Offset = 0 (elements)
Function    Best Rate MB/s  Avg time     Min time     Max time
Copy:           20000.0     0.040100     0.040000     0.040300
Scale:          20000.0     0.040100     0.040000     0.040300
Add:            24000.0     0.050100     0.050000     0.050300
Triad:          24000.0     0.050100     0.050000     0.050300
)";

constexpr const char* kCudaSample = R"(Device: 0, GPU, pciBusID: 4, pciDeviceID: 0, pciDomainID:0
Device: 1, GPU, pciBusID: 3, pciDeviceID: 0, pciDomainID:0
Device=0 CAN Access Peer Device=1
Unidirectional P2P=Disabled Bandwidth Matrix (GB/s)
   D\D     0      1
     0 800.00  20.00
     1  20.00 800.00
Unidirectional P2P=Enabled Bandwidth (P2P Reads) Matrix (GB/s)
   D\D     0      1
     0 800.00   1.10
     1   1.20 800.00
P2P=Enabled Latency (P2P Writes) Matrix (us)
   GPU     0      1
     0   1.50 30000.00
     1 30000.00   1.50

   CPU     0      1
     0   2.50   2.60
     1   2.70   2.50
)";

constexpr const char* kTopology = R"(	GPU0	GPU1	NIC0	CPU Affinity
GPU0	 X 	PIX	SYS	0-15
GPU1	PIX	 X 	SYS	0-15
NIC0	SYS	SYS	 X
)";

constexpr const char* kLspci = R"(01:00.0 PCI bridge: Some switch (prog-if 00 [Normal decode])
	Bus: primary=01, secondary=02, subordinate=04, sec-latency=0
02:00.0 PCI bridge: Some switch
	Bus: primary=02, secondary=03, subordinate=03, sec-latency=0
		ACSCap:	SrcValid+ TransBlk+ ReqRedir+ CmpltRedir+ UpstreamFwd+ EgressCtrl+ DirectTrans+
		ACSCtl:	SrcValid+ TransBlk- ReqRedir+ CmpltRedir+ UpstreamFwd+ EgressCtrl- DirectTrans-
02:01.0 PCI bridge: Some switch
	Bus: primary=02, secondary=04, subordinate=04, sec-latency=0
03:00.0 3D controller: NVIDIA Corporation Some GPU (rev a1)
		LnkCap:	Port #0, Speed 16GT/s, Width x16, ASPM not supported
		LnkSta:	Speed 2.5GT/s (downgraded), Width x16
04:00.0 3D controller: NVIDIA Corporation Some GPU (rev a1)
		LnkCap:	Port #0, Speed 16GT/s, Width x16, ASPM not supported
		LnkSta:	Speed 2.5GT/s (downgraded), Width x4 (downgraded)
)";

constexpr const char* kNvbandwidth = R"(nvbandwidth Version: v0.8
Device 0: Some GPU (00000000:3B:00)
Running device_to_device_memcpy_write_ce.
memcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)
           0         1
 0       N/A     41.00
 1     42.00       N/A

SUM device_to_device_memcpy_write_ce 83.00
Running host_to_device_bidirectional_memcpy_ce.
memcpy CE CPU(row) <-> GPU(column) bandwidth (GB/s)
           0         1
 0     21.00     22.00
)";

constexpr const char* kNvbandwidthJson = R"({
 "nvbandwidth": { "version": "v0.8", "testcases": [
  { "name": "device_to_device_memcpy_read_sm", "status": "Passed", "bandwidth_matrix": [["N/A", "41"], ["42", "N/A"]] },
  { "name": "all_to_one_write_ce", "status": "Waived" } ] }
}
)";

constexpr const char* kCsv =
    "Results\r\n;;\r\nSize (KiB);Time [ms];Fabric;\r\n4;0,25;\"a;b\";\r\n;;\r\n1024;1.250,5;ib;\r\n";

constexpr std::array kAll{kOsu,      kOsuCollective, kImb,         kStream,          kCudaSample,
                          kTopology, kLspci,         kNvbandwidth, kNvbandwidthJson, kCsv};

}  // namespace hopscope::samples
