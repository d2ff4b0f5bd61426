//! Build systems find an installed tree for each language, even one with a space in its path.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use support::{Job, Scratch, muster, repository};

use crate::mimic::Needs;
use crate::{path_with, trial};

/// Each file, and the shell command that builds the programs of `languages` from them.
struct Recipe {
    test: &'static str,
    tool: &'static str,
    languages: Languages,
    files: &'static [(&'static str, &'static str)],
    command: &'static str,
}

#[derive(PartialEq)]
enum Languages {
    /// `build/c` from `locate.c`, and `build/cxx` from `locate.cc`.
    CAndCxx,
    /// `build/fortran` from `locate.f90`, which uses all three bindings.
    Fortran,
}

const CMAKE: &str = "cmake -G Ninja -B build && cmake --build build";
const MESON: &str = "meson setup build && meson compile -C build";
const AUTOCONF: &str = "autoconf && mkdir build && cd build && ../configure && make";

const RECIPES: &[Recipe] = &[
    Recipe {
        test: "cmake_finds_muster_on_the_path",
        tool: "build-tools",
        languages: Languages::CAndCxx,
        files: &[(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\n\
             project(locate C CXX)\n\
             find_package(MPI 5.0 REQUIRED)\n\
             add_executable(c locate.c)\n\
             target_link_libraries(c MPI::MPI_C ${CMAKE_DL_LIBS})\n\
             add_executable(cxx locate.cc)\n\
             target_link_libraries(cxx MPI::MPI_CXX ${CMAKE_DL_LIBS})\n",
        )],
        command: CMAKE,
    },
    Recipe {
        test: "cmake_finds_every_fortran_binding",
        tool: "build-tools",
        languages: Languages::Fortran,
        files: &[(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\n\
             project(locate Fortran)\n\
             set(MPI_DETERMINE_Fortran_CAPABILITIES ON)\n\
             find_package(MPI 5.0 REQUIRED)\n\
             foreach(fact HAVE_F77_HEADER HAVE_F90_MODULE HAVE_F08_MODULE F08_MODULE_SUBARRAYS)\n\
               if(NOT MPI_Fortran_${fact})\n\
                 message(FATAL_ERROR \"${fact} is false\")\n\
               endif()\n\
             endforeach()\n\
             add_executable(fortran locate.f90)\n\
             target_link_libraries(fortran MPI::MPI_Fortran)\n",
        )],
        command: CMAKE,
    },
    Recipe {
        test: "meson_finds_muster_on_the_path",
        tool: "build-tools",
        languages: Languages::CAndCxx,
        files: &[(
            "meson.build",
            "project('locate', 'c', 'cpp')\n\
             c = dependency('mpi', language: 'c', method: 'config-tool')\n\
             cxx = dependency('mpi', language: 'cpp', method: 'config-tool')\n\
             executable('c', 'locate.c', dependencies: [c, dependency('dl')])\n\
             executable('cxx', 'locate.cc', dependencies: [cxx, dependency('dl')])\n",
        )],
        command: MESON,
    },
    Recipe {
        test: "meson_finds_muster_for_fortran",
        tool: "build-tools",
        languages: Languages::Fortran,
        files: &[(
            "meson.build",
            "project('locate', 'fortran')\n\
             mpi = dependency('mpi', language: 'fortran', method: 'config-tool')\n\
             executable('fortran', 'locate.f90', dependencies: mpi)\n",
        )],
        command: MESON,
    },
    Recipe {
        test: "autoconf_accepts_the_wrappers",
        tool: "autoconf",
        languages: Languages::CAndCxx,
        files: &[
            (
                "configure.ac",
                "AC_INIT([locate], [1])\n\
                 AC_PROG_CC([mpicc])\n\
                 AC_PROG_CXX([mpicxx])\n\
                 AC_CHECK_FUNC([MPI_Init], [], [AC_MSG_ERROR([no MPI])])\n\
                 AC_CONFIG_FILES([Makefile])\n\
                 AC_OUTPUT\n",
            ),
            (
                "Makefile.in",
                "all:\n\t@CC@ ../locate.c -ldl -o c\n\t@CXX@ ../locate.cc -ldl -o cxx\n",
            ),
        ],
        command: AUTOCONF,
    },
    Recipe {
        test: "autoconf_accepts_the_fortran_wrapper",
        tool: "autoconf",
        languages: Languages::Fortran,
        files: &[
            (
                "configure.ac",
                "AC_INIT([locate], [1])\n\
                 AC_PROG_FC([mpifort])\n\
                 AC_LANG([Fortran])\n\
                 AC_LINK_IFELSE([AC_LANG_CALL([], [MPI_Init])], [], [AC_MSG_ERROR([no MPI])])\n\
                 AC_CONFIG_FILES([Makefile])\n\
                 AC_OUTPUT\n",
            ),
            ("Makefile.in", "all:\n\t@FC@ ../locate.f90 -o fortran\n"),
        ],
        command: AUTOCONF,
    },
    Recipe {
        test: "pkg_config_gives_flags_that_build_a_program",
        tool: "build-tools",
        languages: Languages::CAndCxx,
        files: &[],
        command: "mkdir build && \
                  eval cc locate.c -ldl -o build/c \"$(pkg-config --cflags --libs mpi)\" && \
                  eval c++ locate.cc -ldl -o build/cxx \"$(pkg-config --cflags --libs mpi-cxx)\"",
    },
    Recipe {
        test: "pkg_config_gives_flags_that_build_a_fortran_program",
        tool: "build-tools",
        languages: Languages::Fortran,
        files: &[],
        command: "mkdir build && eval gfortran locate.f90 -o build/fortran \
                  \"$(pkg-config --cflags --libs mpi-fort)\"",
    },
    Recipe {
        test: "the_wrappers_build_without_a_warning",
        tool: "build-tools",
        languages: Languages::CAndCxx,
        files: &[],
        command: "mkdir build && mpicc -Wall -Wextra -Werror locate.c -ldl -o build/c && \
                  mpic++ -Wall -Wextra -Werror locate.cc -ldl -o build/cxx",
    },
];

pub fn trials() -> Vec<Trial> {
    let declare = |recipe: &'static Recipe| {
        let name = format!("build_systems::{}", recipe.test);
        let trial = trial(name, [recipe.tool], |[tools]| recipe.follow(&tools));
        trial.needs(recipe.languages != Languages::Fortran || support::has_gfortran())
    };
    RECIPES.iter().map(declare).collect()
}

impl Recipe {
    fn follow(&self, tools: &Path) {
        let scratch = Scratch::new();
        let prefix = scratch.path().canonicalize().unwrap().join("my muster");
        let mut install = muster().args(["install", "--prefix"]).arg(&prefix);
        if self.languages != Languages::Fortran {
            install = install.env("MUSTER_FC", "no-such-compiler");
        }
        install.run().assert_success();
        for (source, name) in [
            ("tests/install/programs/locate.c", "locate.c"),
            ("tests/install/programs/locate.c", "locate.cc"),
            ("tests/fortran/programs/locate.f90", "locate.f90"),
        ] {
            fs::copy(repository(source), scratch.join(name)).unwrap();
        }
        for (name, text) in self.files {
            scratch.write(name, text);
        }

        let build = Job::new("sh").args(["-c", self.command]);
        let build = build.env("PATH", path_with(&[&prefix, tools]));
        let build = build.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"));
        build.current_dir(scratch.path()).run().assert_success();

        let output = |name| {
            let outcome = Job::new(scratch.join("build").join(name)).run();
            outcome.assert_success().stdout.trim_end().to_owned()
        };
        if self.languages == Languages::Fortran {
            assert!(output("fortran").starts_with("Muster "));
            return;
        }
        for library in ["c", "cxx"].map(output).map(PathBuf::from) {
            let library = library.canonicalize().unwrap();
            assert_eq!(library, prefix.join("lib/libmpi_abi.so.1"));
        }
    }
}
