#include "plan/launcher_environment.hpp"

#include "common/environment.hpp"

#include <pwd.h>
#include <unistd.h>

namespace hopscope {
namespace {

// If a launcher started hopscope itself, these say which task of that job it is, and how to reach that
// launcher. Workers and their MPI would take them for their own.
const Strings& outer_task() {
  static const Strings names{"PMI_RANK",
                             "PMI_SIZE",
                             "PMI_FD",
                             "PMI_PORT",
                             "PMI_ID",
                             "PMI_JOBID",
                             "PMI_SPAWNED",
                             "PMI_LOCAL_*",
                             "PMIX_RANK",
                             "PMIX_ID",
                             "PMIX_NAMESPACE",
                             "PMIX_HOSTNAME",
                             "PMIX_SERVER_*",
                             "PMIX_DSTORE_*",
                             "PMIX_*_MODULE",
                             "PMIX_SECURITY_MODE",
                             "PMIX_BFROP_*",
                             "PMIX_SYSTEM_TMPDIR",
                             "MPI_LOCALRANKID",
                             "MPI_LOCALNRANKS",
                             "HYDI_CONTROL_FD",
                             "HYDRA_BSTRAP_*",
                             "OMPI_COMM_WORLD_*",
                             "OMPI_UNIVERSE_SIZE",
                             "OMPI_MCA_ess*",
                             "OMPI_MCA_orte_*_uri",
                             "OMPI_MCA_orte_*_session_dir",
                             "OMPI_MCA_orte_launch",
                             "PRTE_LAUNCHED",
                             "SLURM_PROCID",
                             "SLURM_LOCALID",
                             "PALS_RANKID",
                             "FLUX_TASK_RANK"};
  return names;
}

// sbatch, salloc and srun put the shape of their own request here, and srun takes it for that of a new
// step (see INPUT ENVIRONMENT VARIABLES in srun(1)). Ours have other nodes and tasks.
const Strings& outer_request() {
  static const Strings names{"SLURM_GPUS",         "SLURM_GPUS_PER_*",     "SLURM_GPU_BIND",
                             "SLURM_GRES",         "SLURM_TRES_PER_TASK",  "SLURM_TRES_BIND",
                             "SLURM_*_PER_GPU",    "SLURM_NTASKS_PER_*",   "SLURM_CPUS_PER_TASK",
                             "SRUN_CPUS_PER_TASK", "SLURM_CPU_BIND*",      "SLURM_MEM_BIND*",
                             "SLURM_HINT",         "SLURM_EXACT",          "SLURM_EXCLUSIVE",
                             "SLURM_DISTRIBUTION", "SLURM_DIST_PLANESIZE", "SLURM_HOSTFILE"};
  return names;
}

// A job on this host alone needs no scheduler and no remote shell. A prolog may not call Slurm, and has
// too few of its variables for Open MPI, which looks for the rest once it sees one.
void keep_to_this_host(Object& environment) {
  environment = without_matching(
      environment, {"SLURM_*", "HYDRA_BOOTSTRAP*", "HYDRA_LAUNCHER*", "I_MPI_HYDRA_BOOTSTRAP*"});
  environment.merge({{"HYDRA_LAUNCHER", "fork"},
                     {"HYDRA_RMK", "user"},
                     {"I_MPI_HYDRA_BOOTSTRAP", "fork"},
                     {"OMPI_MCA_plm_rsh_agent", "/bin/false"}});  // Open MPI 4 wants one that exists
}

void prepare_for_mpiexec(Object& environment) {
  // Intel MPI ignores --bind-to, and within a job it would place ranks as the scheduler says.
  environment.merge({{"I_MPI_PIN", "0"}, {"I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", "0"}});
  // Prologs and health checks run as root, and without a home; Open MPI refuses both.
  if (geteuid() == 0)
    environment.merge({{"OMPI_ALLOW_RUN_AS_ROOT", "1"}, {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"}});
  if (environment.has("HOME")) return;
  const passwd* user = getpwuid(geteuid());
  environment.set("HOME", user != nullptr ? user->pw_dir : "/");
}

// Open MPI would fill a host's cores, or keep to the scheduler's slots, whatever the list of hosts says.
// `seq` takes that list line by line. As a flag, every other mpiexec would refuse it.
void place_open_mpis_ranks(const Launch& launch, Object& environment) {
  const char* policy = launch.hosts.size() > 1 ? "seq:OVERSUBSCRIBE" : "slot:OVERSUBSCRIBE";
  environment.merge(
      {{"OMPI_MCA_rmaps_base_mapping_policy", policy}, {"PRTE_MCA_rmaps_default_mapping_policy", policy}});
}

}  // namespace

Object launcher_environment(const Launch& launch, const Launcher& launcher) {
  Object environment = without_matching(own_environment(), outer_task());
  const bool here = launch.hosts.empty();
  if (here && !launch.job.mpi) return environment;
  environment = without_matching(environment, outer_request());
  if (!here && launcher.kind == "srun") return environment;
  prepare_for_mpiexec(environment);
  // A launcher that takes the site's flags places the ranks as they say, and may be the scheduler's own.
  if (launcher.flags && launcher.kind != "srun") return environment;
  place_open_mpis_ranks(launch, environment);
  if (here) keep_to_this_host(environment);
  // The others find Slurm by themselves. Intel's mpiexec would turn to ssh, which nodes may refuse.
  if (in_allocation() && !environment.has("I_MPI_HYDRA_BOOTSTRAP"))
    environment.set("I_MPI_HYDRA_BOOTSTRAP", "slurm");
  return environment;
}

Object exported_part(const Object& environment) {
  // Open MPI passes on its own, and the scheduler's describe this host.
  return without_matching(environment,
                          {"OMPI_*", "PRTE_*", "PMIX_*", "SLURM*", "PBS_*", "LSB_*", "*_VISIBLE_DEVICES"});
}

}  // namespace hopscope
