//! Build systems find an installed tree, even one with a space in its path.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use support::{Job, Scratch, muster, repository};

use crate::{path_with, trial};

/// Each file, and the shell command that builds `build/locate` from them and `locate.c`.
struct Recipe {
    test: &'static str,
    files: &'static [(&'static str, &'static str)],
    command: &'static str,
}

const RECIPES: &[Recipe] = &[
    Recipe {
        test: "cmake_finds_muster_on_the_path",
        files: &[(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\n\
             project(locate C CXX)\n\
             find_package(MPI 5.0 REQUIRED)\n\
             add_executable(locate locate.c)\n\
             target_link_libraries(locate MPI::MPI_C ${CMAKE_DL_LIBS})\n",
        )],
        command: "cmake -G Ninja -B build && cmake --build build",
    },
    Recipe {
        test: "meson_finds_muster_on_the_path",
        files: &[(
            "meson.build",
            "project('locate', 'c')\n\
             mpi = dependency('mpi', language: 'c', method: 'config-tool')\n\
             executable('locate', 'locate.c', dependencies: [mpi, dependency('dl')])\n",
        )],
        command: "meson setup build && meson compile -C build",
    },
    Recipe {
        test: "pkg_config_gives_flags_that_build_a_program",
        files: &[],
        command: "mkdir build && \
                  eval cc locate.c -ldl -o build/locate \"$(pkg-config --cflags --libs mpi)\"",
    },
    Recipe {
        test: "the_cxx_wrapper_builds_a_cxx_program",
        files: &[],
        command: "mkdir build && cp locate.c locate.cc && \
                  mpic++ -Wall -Wextra -Werror locate.cc -ldl -o build/locate",
    },
];

pub fn trials() -> Vec<Trial> {
    let declare = |recipe: &'static Recipe| {
        let name = format!("build_systems::{}", recipe.test);
        trial(name, ["build-tools"], |[tools]| recipe.follow(&tools))
    };
    RECIPES.iter().map(declare).collect()
}

impl Recipe {
    fn follow(&self, tools: &Path) {
        let scratch = Scratch::new();
        let prefix = scratch.path().canonicalize().unwrap().join("my muster");
        let install = muster().args(["install", "--prefix"]).arg(&prefix);
        install.run().assert_success();
        let source = repository("tests/install/programs/locate.c");
        fs::copy(source, scratch.join("locate.c")).unwrap();
        for (name, text) in self.files {
            scratch.write(name, text);
        }

        let build = Job::new("sh").args(["-c", self.command]);
        let build = build.env("PATH", path_with(&[&prefix, tools]));
        let build = build.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"));
        build.current_dir(scratch.path()).run().assert_success();

        let outcome = Job::new(scratch.join("build/locate")).run();
        let library = PathBuf::from(outcome.assert_success().stdout.trim_end());
        let library = library.canonicalize().unwrap();
        assert_eq!(library, prefix.join("lib/libmpi_abi.so.1"));
    }
}
