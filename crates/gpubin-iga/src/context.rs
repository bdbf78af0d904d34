use std::ffi::CStr;
use std::{ptr, slice};

use crate::ffi::{self, ContextOptions, Status};
use crate::{Error, Iga};

/// An `iga_context_t`. It owns the results of its last call, so they are copied at once.
pub(crate) struct Context<'a> {
    iga: &'a Iga,
    handle: ffi::Handle,
}

impl<'a> Context<'a> {
    pub(crate) fn new(iga: &'a Iga, generation: u32) -> Result<Self, Error> {
        let options = ContextOptions { size: size_of::<ContextOptions>(), generation };
        let mut handle = ptr::null_mut();
        // SAFETY: Both pointers are valid for the call.
        match unsafe { (iga.functions.iga_context_create)(&options, &mut handle) } {
            ffi::SUCCESS => Ok(Self { iga, handle }),
            ffi::UNSUPPORTED_PLATFORM => {
                Err(Error::UnknownGeneration { generation, version: iga.version() })
            }
            status => Err(describe(iga, status)),
        }
    }

    pub(crate) fn disassemble(&self, code: &[u8]) -> Result<String, Error> {
        if code.is_empty() {
            return Ok(String::new());
        }
        let size = u32::try_from(code.len()).map_err(|_| Error::Other("over 4 GiB".into()))?;
        let (mut text, no_labels) = (ptr::null(), ptr::null());
        // SAFETY: `code` has `size` bytes, and on success `text` is a C string.
        unsafe {
            self.check((self.iga.functions.iga_context_disassemble)(
                self.handle,
                &ffi::DISASSEMBLE_OPTIONS,
                code.as_ptr(),
                size,
                no_labels,
                no_labels,
                &mut text,
            ))?;
            Ok(ffi::text(text))
        }
    }

    pub(crate) fn assemble(&self, text: &CStr) -> Result<Vec<u8>, Error> {
        let (mut code, mut size) = (ptr::null(), 0);
        // SAFETY: All pointers are valid for the call, and on success `code` has `size` bytes.
        unsafe {
            self.check((self.iga.functions.iga_context_assemble)(
                self.handle,
                &ffi::ASSEMBLE_OPTIONS,
                text.as_ptr(),
                &mut code,
                &mut size,
            ))?;
            Ok(if code.is_null() { &[] } else { slice::from_raw_parts(code, size as usize) }.into())
        }
    }

    /// Turns a failure into the first diagnostic that the context holds.
    fn check(&self, status: Status) -> Result<(), Error> {
        if status == ffi::SUCCESS {
            return Ok(());
        }
        let (mut errors, mut count) = (ptr::null(), 0);
        // SAFETY: `errors` stays null or points to `count` diagnostics that the context owns.
        let first = unsafe {
            (self.iga.functions.iga_context_get_errors)(self.handle, &mut errors, &mut count);
            if count == 0 { None } else { errors.as_ref() }
        };
        let Some(first) = first else { return Err(describe(self.iga, status)) };
        // SAFETY: A diagnostic's message is a C string.
        let message = unsafe { ffi::text(first.message) }.trim().to_owned();
        Err(match first.line {
            0 => Error::Code { offset: first.offset, message },
            line => Error::Syntax { line, column: first.column, message },
        })
    }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        // SAFETY: The handle came from `iga_context_create`, and is not used again.
        unsafe { (self.iga.functions.iga_context_release)(self.handle) };
    }
}

fn describe(iga: &Iga, status: Status) -> Error {
    // SAFETY: It takes any status, and returns a static string.
    Error::Other(unsafe { ffi::text((iga.functions.iga_status_to_string)(status)) })
}
