use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Debug;

use crate::Device;

/// Translates between machine code and IGA's text. Several threads may call it at once.
pub trait Isa: Debug + Sync {
    /// The text of `code`.
    fn disassemble(&self, device: Device, code: &[u8]) -> Result<String, IsaError>;

    /// The code for `text`, which has LF line ends and no byte-order mark.
    fn assemble(&self, device: Device, text: &[u8]) -> Result<Vec<u8>, IsaError>;
}

/// Why a translation failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IsaError {
    /// The line of the text, counted from 1.
    pub line: Option<usize>,
    /// The cause.
    pub message: String,
}

impl From<&str> for IsaError {
    fn from(message: &str) -> Self {
        Self { line: None, message: message.into() }
    }
}

/// Intel's IGA library, which is loaded when it is first needed.
#[cfg(feature = "iga")]
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemIga;

#[cfg(feature = "iga")]
mod system {
    use alloc::string::ToString;

    use gpubin_iga::{Error, Iga};

    use super::{Device, Isa, IsaError, String, SystemIga, Vec};

    impl Isa for SystemIga {
        fn disassemble(&self, device: Device, code: &[u8]) -> Result<String, IsaError> {
            Ok(Iga::shared()?.disassemble(generation(device)?, code)?)
        }

        fn assemble(&self, device: Device, text: &[u8]) -> Result<Vec<u8>, IsaError> {
            Ok(Iga::shared()?.assemble(generation(device)?, text)?)
        }
    }

    fn generation(device: Device) -> Result<u32, IsaError> {
        let unknown =
            || alloc::format!("the instruction set of {device} is not known: give -device");
        device.iga_generation().ok_or_else(|| unknown().as_str().into())
    }

    impl From<Error> for IsaError {
        fn from(error: Error) -> Self {
            let line = match error {
                Error::Syntax { line, .. } => Some(line as usize),
                _ => None,
            };
            Self { line, message: error.to_string() }
        }
    }
}
