"""Plugins built outside the tree, against an installed and then moved hopscope."""

import os
import re
import shutil

import pytest
from support import BUILD, PLUGINS, ROOT, TEST_PLUGINS, Hopscope, faulty, needs_mpi, needs_root, sh

FROZEN = ROOT / "tests/abi/v1"
EXPORT_ONE = f"-Wl,--version-script={ROOT}/sdk/cmake/plugin.map"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    sh("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def plugins(hopscope):
    (hopscope.folder / "plugins").mkdir()
    return hopscope.folder / "plugins"


def variant(plugins, name, *flags):
    source = ROOT / "tests/abi/variant.c"
    sh(
        "cc",
        "-shared",
        "-fPIC",
        f"-I{FROZEN}",
        f'-DNAME="{name}"',
        source,
        "-o",
        plugins / f"{name}.so",
        EXPORT_ONE,
        *flags,
    )
    return plugins / f"{name}.so"


def run_from(hopscope, plugins, name):
    config = hopscope.write("run.toml", f'[[run]]\nplugin = "{name}"\n')
    return hopscope("run", config, "--plugin-dir", plugins, "-o", hopscope.output)


@pytest.mark.parametrize("name", ["memset", "syscall", pytest.param("barrier", marks=needs_mpi)])
def test_an_example_builds_and_runs_as_the_manual_says(prefix, tmp_path, plugins, name):
    shutil.copytree(prefix / "share/hopscope/examples" / name, tmp_path / "source")
    sh("cmake", "-S", tmp_path / "source", "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    sh("cmake", "--build", tmp_path / "build")
    # An empty entry would have libraries loaded from the current directory.
    (search_path,) = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", sh("readelf", "-d", tmp_path / f"build/{name}.so"))
    assert "" not in search_path.split(":")
    installed = Hopscope(tmp_path, prefix / "bin/hopscope")
    assert installed("plugins", "--check", tmp_path / f"build/{name}.so").status == 0
    shutil.copy(tmp_path / f"build/{name}.so", plugins)
    ran = run_from(installed, plugins, name)
    assert ran.status == 0
    assert all(m["stats"]["ci_low"] <= m["value"] <= m["stats"]["ci_high"] for m in ran.figures())


def test_the_installed_tree(prefix):
    assert (prefix / "share/man/man1/hopscope.1").exists()
    assert (prefix / "share/hopscope/result.schema.json").exists()
    assert (prefix / "share/hopscope/configs/quick.toml").exists()
    assert not [path for path in prefix.rglob("*") if "double" in path.name or "faulty" in path.name]


@pytest.mark.parametrize("library", sorted(PLUGINS.rglob("*.so")), ids=lambda path: path.stem)
def test_built_in_plugins_conform(hopscope, library):
    assert hopscope("plugins", "--check", library).status == 0


@pytest.mark.parametrize(
    ("compiler", "source", "flags"),
    [
        *((cc, "syscall/syscall.c", ["-std=c99"]) for cc in ("gcc", "clang")),
        *((cxx, "memset/memset.cpp", ["-std=c++20"]) for cxx in ("g++", "clang++")),
        ("g++", "memset/memset.cpp", ["-std=c++20", "-D_GLIBCXX_USE_CXX11_ABI=0"]),
    ],
)
def test_plugins_built_against_the_frozen_header_run(hopscope, plugins, compiler, source, flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not on PATH")
    # The frozen header comes first, and so hides today's.
    options = [
        "-O2",
        "-shared",
        "-fPIC",
        "-fvisibility=hidden",
        "-Wall",
        "-Werror",
        f"-I{FROZEN}",
        f"-I{ROOT}/sdk/include",
    ]
    sh(compiler, *flags, *options, ROOT / "sdk/examples" / source, "-o", plugins / "built.so", EXPORT_ONE)
    assert hopscope("plugins", "--check", plugins / "built.so").status == 0


def test_a_later_minor_version_with_longer_tables_runs(hopscope, plugins):
    variant(plugins, "later")
    assert [(m["test"], m["value"]) for m in run_from(hopscope, plugins, "later").figures()] == [
        ("first", 1),
        ("second", 2),
    ]


def test_each_unusable_plugin_gets_its_reason_and_the_others_work(hopscope, plugins):
    variant(plugins, "newer", "-DMAJOR=2")
    variant(plugins, "short", "-DTABLE_BYTES=40")
    shutil.copy(variant(plugins, "twin"), plugins / "twin2.so")
    (plugins / "text.so").write_text("This is no library, however long it may go on. " * 5)
    helper = hopscope.write("helper.c", "double helper_figure(void) { return 5; }\n")
    sh("cc", "-shared", "-fPIC", helper, "-o", plugins / "other.so")
    (plugins / "own.libs").mkdir()
    sh("cc", "-shared", "-fPIC", helper, "-o", plugins / "own.libs/libhelper.so")
    for name in ("own", "needy"):
        variant(
            plugins, name, "-DNEEDS_LIBRARY", f"-L{plugins}/own.libs", "-lhelper", f"-Wl,-rpath,$ORIGIN/{name}.libs"
        )
    reasons = {
        "newer": "built for version 2 of the plugin interface",
        "short": "has a table of 40 bytes",
        "twin": "two plugins are named 'twin'",
        "text": "invalid ELF header",
        "other": "does not export hopscope_plugin",
        "needy": "needs the library libhelper.so",
    }
    listing = hopscope("plugins", "--plugin-dir", plugins)
    for name, reason in reasons.items():
        assert reason in listing.out
        ran = run_from(hopscope, plugins, name)
        assert ran.status == 2
        assert reason in ran.err
    assert run_from(hopscope, plugins, "own").figures()[0]["value"] == 5

    # With a manifest, a node that lacks the library still checks configs, and skips the run.
    sh(BUILD / "libexec/hopscope/hopscope-worker", "manifest", plugins / "own.so", plugins / "own.json")
    shutil.rmtree(plugins / "own.libs")
    skipped = run_from(hopscope, plugins, "own").run()
    assert skipped["status"] == "skipped"
    assert "needs the library libhelper.so" in skipped["reason"]


def test_the_check_finds_what_is_wrong(hopscope, plugins):
    extra = hopscope.write("extra.c", "int leaked(void) { return 1; }\n")
    sh(
        "cc",
        "-shared",
        "-fPIC",
        f"-I{FROZEN}",
        '-DNAME="Bad Name"',
        ROOT / "tests/abi/variant.c",
        extra,
        "-o",
        plugins / "bad.so",
    )
    ran = hopscope("plugins", "--check", plugins / "bad.so")
    assert ran.status == 1
    assert "also exports leaked" in ran.text
    assert "the name 'Bad Name'" in ran.text


def test_an_outdated_manifest_is_not_trusted(hopscope, plugins):
    shutil.copy(TEST_PLUGINS / "syscall.json", plugins)
    shutil.copy(TEST_PLUGINS / "memset.so", plugins / "syscall.so")
    assert "does not match the manifest" in run_from(hopscope, plugins, "syscall").run()["reason"]
    assert "does not match the manifest" in hopscope("plugins", "--plugin-dir", plugins).out


def test_plugins_are_not_loaded_from_the_current_directory(hopscope):
    variant(hopscope.folder, "here")
    assert "no plugin 'here'" in hopscope("run", hopscope.write("run.toml", '[[run]]\nplugin = "here"\n')).err


@needs_root
@pytest.mark.parametrize("what", ["plugin", "folder", "site"])
@pytest.mark.parametrize("how", ["mode", "owner"])
def test_root_refuses_what_others_can_write(hopscope, plugins, what, how):
    paths = {"plugin": variant(plugins, "fine"), "folder": plugins, "site": hopscope.write("site.toml", "")}
    if how == "mode":
        paths[what].chmod(0o777)
    else:
        os.chown(paths[what], 54321, 54321)
    config = hopscope.write("run.toml", '[[run]]\nplugin = "fine"\n')
    ran = hopscope("run", config, "--plugin-dir", plugins, "--site", paths["site"])
    assert ran.status == 2
    assert f"other users can write {paths[what]};" in ran.err


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("silent", "test spin reported nothing and did not skip"),
        ("no_work", "`work` is not above zero"),
        ("no_iterations", "does not grow with `iterations`"),
        ("narrow", "parameter duration does not fit the integer type"),
    ],
)
def test_a_mistake_in_a_plugin_is_named_and_never_passes(hopscope, fault, said):
    ran = hopscope.run(faulty(fault), {"plugin": "syscall"})
    assert ran.status == 3
    assert said in ran.text
    checked = hopscope("plugins", "--check", TEST_PLUGINS / "faulty.so", "--set", f"fault={fault}")
    assert checked.status == 1
    assert said in checked.text


def test_points_and_endpoints_stay_distinct(hopscope):
    twice = hopscope.run(faulty("twice", launches=2)).figures(stage="before")
    assert [(m["at"].get("duplicate"), len(m["stats"]["launches"])) for m in twice] == [(None, 2), (1, 2)]
    assert hopscope.run(faulty("numbered")).figures(src="0", dst="1")


@pytest.mark.parametrize("fault", ["print", "crash"])
def test_what_a_plugin_prints_can_be_seen(hopscope, fault):
    assert "a word from the plugin" in hopscope.run(faulty(fault), args=["--all"]).out


@needs_mpi
def test_mistakes_with_mpi_are_named(hopscope):
    assert "Invalid rank" in hopscope.run(faulty("mpi_error", "faulty_mpi")).run()["reason"]
    alone = hopscope.run(faulty("skip", "faulty_mpi", timeout="5s", shutdown_timeout="1s"))
    assert "which all ranks or none must do" in alone.run()["reason"]


def test_data_counts_as_checked_only_if_the_plugin_checks_it(hopscope):
    assert "the data that was moved" in hopscope.run({"plugin": "memset", "params": {"sizes": 4096}}).text
    assert "the data that was moved" not in hopscope.run(faulty()).text
