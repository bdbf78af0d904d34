//! Intel's GPU assembler library, IGA, loaded at run time. Nothing of it is needed to build.
//!
//! ```
//! use gpubin_iga::Iga;
//!
//! const GEN9: u32 = 0x9_0000; // `zebin::Device::iga_generation` gives this number.
//! match Iga::shared() {
//!     Ok(iga) => {
//!         let code = iga.assemble(GEN9, b"mov (8|M0) r2.0<1>:ud 7:ud")?;
//!         assert!(iga.disassemble(GEN9, &code)?.contains("0x7:ud"));
//!     }
//!     Err(error) => eprintln!("{error}"), // It says what to install.
//! }
//! # Ok::<(), gpubin_iga::Error>(())
//! ```
//!
//! An [`Iga`] is `Send` and `Sync`: each call has a context of its own.

#![allow(unsafe_code, reason = "calling a C library is this crate's one job")]

mod context;
mod ffi;

use std::ffi::{CString, OsStr};
use std::sync::OnceLock;

use crate::context::Context;

/// The environment variable that names the library's file. The value `none` turns IGA off.
pub const LIBRARY_VARIABLE: &str = "GPUBIN_IGA";

const LIBRARY_NAMES: &[&str] = match cfg!(windows) {
    true => &["iga64.dll"],
    false => &["libiga64.so.2", "libiga64.so.1", "libiga64.so"],
};

/// Why there is no text, or no code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(
        "Intel's IGA library is needed ({0}): install libigc-tools on Debian or Ubuntu, or set \
         {LIBRARY_VARIABLE} to the path of libiga64.so"
    )]
    NotInstalled(String),
    #[error(
        "IGA {version} does not know this GPU's instruction set ({generation:#x}): install a newer \
         intel-graphics-compiler, or set {LIBRARY_VARIABLE} to the path of its libiga64.so"
    )]
    UnknownGeneration { generation: u32, version: String },
    #[error("{message} in column {column}")]
    Syntax { line: u32, column: u32, message: String },
    #[error("IGA: {message} at offset {offset:#x} of the code")]
    Code { offset: u32, message: String },
    #[error("IGA: {0}")]
    Other(String),
}

/// The library.
#[derive(Debug)]
pub struct Iga {
    functions: ffi::Functions,
    /// Keeps the functions in memory.
    _library: libloading::Library,
}

impl Iga {
    /// The library that [`LIBRARY_VARIABLE`] names, or else the system's. It is loaded once.
    pub fn shared() -> Result<&'static Self, Error> {
        static SHARED: OnceLock<Result<Iga, Error>> = OnceLock::new();
        SHARED.get_or_init(Self::find).as_ref().map_err(Error::clone)
    }

    fn find() -> Result<Self, Error> {
        // SAFETY: The user or the system vouches that a file of this name is IGA.
        let load = |name: &OsStr| unsafe { Self::load(name) };
        match std::env::var_os(LIBRARY_VARIABLE).filter(|name| !name.is_empty()) {
            Some(name) if name == "none" => {
                Err(Error::NotInstalled(format!("{LIBRARY_VARIABLE} turns it off")))
            }
            Some(name) => load(&name),
            None => LIBRARY_NAMES
                .iter()
                .find_map(|name| load(name.as_ref()).ok())
                .ok_or_else(|| Error::NotInstalled("it was not found".into())),
        }
    }

    /// Loads the library from a file.
    ///
    /// # Safety
    ///
    /// The file must be a build of IGA, because loading it runs its code.
    pub unsafe fn load(path: &OsStr) -> Result<Self, Error> {
        let failed = |error: libloading::Error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            Error::NotInstalled(cause.to_string())
        };
        // SAFETY: The caller vouches for the library, and it lives as long as its functions.
        unsafe {
            let library = libloading::Library::new(path).map_err(failed)?;
            Ok(Self { functions: ffi::Functions::of(&library).map_err(failed)?, _library: library })
        }
    }

    /// The library's version.
    pub fn version(&self) -> String {
        // SAFETY: It takes nothing, and returns a static string.
        unsafe { ffi::text((self.functions.iga_version_string)()) }
    }

    /// The text of machine code, as ocloc and `iga64 -d` print it.
    pub fn disassemble(&self, generation: u32, code: &[u8]) -> Result<String, Error> {
        Context::new(self, generation)?.disassemble(code)
    }

    /// The machine code for a text.
    pub fn assemble(&self, generation: u32, text: &[u8]) -> Result<Vec<u8>, Error> {
        let text = CString::new(text).map_err(|error| {
            let lines = text[..error.nul_position()].split(|&byte| byte == b'\n');
            let (line, column) = lines.fold((0, 0), |(line, _), text| (line + 1, text.len() + 1));
            Error::Syntax { line, column: column as u32, message: "a NUL byte".into() }
        })?;
        Context::new(self, generation)?.assemble(&text)
    }
}
