//! Builds a crate's CUDA kernels with kernels.mk, which this crate carries.
//!
//! Put a Makefile that ends in `include kernels.mk` beside `Cargo.toml`, and call [`build`] from
//! the `main` of `build.rs`:
//!
//! ```no_run
//! kernels_mk::build();
//! ```
//!
//! The outputs are then in `env!("KERNELS_DIR")`, and the Makefile's libraries are linked.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

use std::env::var_os;
use std::ffi::OsString;
use std::fs::remove_file;
use std::io::{stderr, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{exit, Command, Stdio};
use std::sync::Once;

/// Builds what the Makefile beside `Cargo.toml` declares. See [`Build::run`].
pub fn build() {
    Build::new().run();
}

/// A call of Make, for a build script that needs more than [`build`].
///
/// ```no_run
/// kernels_mk::Build::new().folder("gpu").arg("TILE=32").run();
/// ```
#[derive(Clone, Debug, Default)]
pub struct Build {
    folder: Option<PathBuf>,
    args: Vec<OsString>,
}

impl Build {
    /// The same call as [`build`] makes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs Make in this folder, which is relative to the crate's.
    pub fn folder(&mut self, folder: impl Into<PathBuf>) -> &mut Self {
        self.folder = Some(folder.into());
        self
    }

    /// Adds one argument for Make, such as `ARCH=80 90`.
    pub fn arg(&mut self, arg: impl Into<OsString>) -> &mut Self {
        self.args.push(arg.into());
        self
    }

    /// Builds into `OUT_DIR`, and tells cargo what to link and when to run the script again.
    ///
    /// A later call may not replace what an earlier one built. If the build fails, the script exits.
    /// A panic would bury the compiler's errors.
    pub fn run(&self) {
        if let Err(problem) = self.make() {
            eprintln!("kernels.mk: error: {problem}");
            exit(1);
        }
    }

    fn command(&self) -> Result<Command, String> {
        let out = var_os("OUT_DIR").ok_or("OUT_DIR is not set; call kernels_mk from build.rs")?;
        let mut make = Command::new(var_os("MAKE").unwrap_or_else(|| "make".into()));

        // Each call notes its outputs in this file, and checks those of the calls before it.
        static FIRST_CALL: Once = Once::new();
        let calls = Path::new(&out).join(".kmk-calls");
        FIRST_CALL.call_once(|| drop(remove_file(&calls)));

        if let Some(folder) = &self.folder {
            make.arg("-C").arg(folder);
        }
        // -k tries every kernel. Make finds cargo's job slots in MAKEFLAGS, so there is no -j.
        make.args(["-k", "--no-print-directory", "kernels-cargo"])
            .args(["-I", env!("CARGO_MANIFEST_DIR")])
            .args(&self.args)
            .env("KERNELS_BUILD_DIR", out)
            .env("KMK_CARGO_CALLS", calls)
            .env("MAKEFLAGS", var_os("CARGO_MAKEFLAGS").unwrap_or_default())
            .env_remove("MAKELEVEL");
        // docs.rs has an nvcc, but neither the time nor a use for kernels.
        println!("cargo:rerun-if-env-changed=DOCS_RS");
        if var_os("DOCS_RS").is_some() {
            make.args(["KERNELS_SKIP=1", "KERNELS_STRICT=0"]);
        }
        Ok(make)
    }

    fn make(&self) -> Result<(), String> {
        let cannot_run = |cause| format!("cannot run make: {cause}; install GNU Make 4.3 or later");
        let mut command = self.command()?;
        let mut make = command.stderr(Stdio::piped()).spawn().map_err(cannot_run)?;
        let mut advice = "the errors are above";

        let messages = BufReader::new(make.stderr.take().expect("it was piped"));
        for line in messages.split(b'\n').map_while(Result::ok) {
            let text = String::from_utf8_lossy(&line);

            if text.contains("No rule to make target 'kernels-cargo'") {
                advice = "put a Makefile that ends in `include kernels.mk` beside Cargo.toml";
            } else if !is_chatter(&text) {
                // Nothing can be done about a closed pipe, and Make must still be waited for.
                let _ = writeln!(stderr(), "{text}");
            }
        }
        match make.wait().map_err(cannot_run)?.success() {
            true => Ok(()),
            false => Err(format!("the kernels were not built; {advice}")),
        }
    }
}

/// Cargo shows a script's output only after a failure, where these lines would hide the errors:
/// `[3/40] PTX gemv`, and Make's own report of each recipe that failed.
fn is_chatter(line: &str) -> bool {
    let count = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let is_digit_or_slash = |c: char| c.is_ascii_digit() || c == '/';

    count.is_some_and(|(count, _)| count.contains('/') && count.chars().all(is_digit_or_slash))
        || (line.contains(": *** [") && line.contains("] Error "))
        || line.ends_with("not remade because of errors.")
}
