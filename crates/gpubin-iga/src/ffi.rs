//! The part of `iga.h` that is used.

use std::ffi::{CStr, c_char, c_void};

pub(crate) type Status = i32;
pub(crate) type Handle = *mut c_void;

pub(crate) const SUCCESS: Status = 0;
pub(crate) const UNSUPPORTED_PLATFORM: Status = 10;

/// `IGA_DISASSEMBLE_OPTIONS_INIT`. Its first word is its size.
pub(crate) const DISASSEMBLE_OPTIONS: [u32; 6] = [24, 0, 0, 0, 0, 0];
/// `IGA_ASSEMBLE_OPTIONS_INIT`: the default warnings, an error where `{Compacted}` cannot be
/// kept, and 16 scoreboard ids.
pub(crate) const ASSEMBLE_OPTIONS: [u32; 8] = [32, 5, 4, 0, 0, 0, 16, 0];

#[repr(C)]
pub(crate) struct ContextOptions {
    pub(crate) size: usize,
    pub(crate) generation: u32,
}

/// In text it has a line and a column. In code they are 0, and it has an offset.
#[repr(C)]
pub(crate) struct Diagnostic {
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) offset: u32,
    extent: u32,
    pub(crate) message: *const c_char,
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        #[derive(Debug)]
        pub(crate) struct Functions {
            $(pub(crate) $name: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl Functions {
            /// # Safety
            ///
            /// `library` must be IGA, and must outlive the result.
            pub(crate) unsafe fn of(library: &libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: The types are those of `iga.h`.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* }) }
            }
        }
    };
}

functions! {
    iga_version_string() -> *const c_char;
    iga_status_to_string(Status) -> *const c_char;
    iga_context_create(*const ContextOptions, *mut Handle) -> Status;
    iga_context_release(Handle) -> Status;
    iga_context_assemble(Handle, *const [u32; 8], *const c_char, *mut *const u8, *mut u32) -> Status;
    iga_context_disassemble(
        Handle, *const [u32; 6], *const u8, u32, *const c_void, *const c_void, *mut *const c_char
    ) -> Status;
    iga_context_get_errors(Handle, *mut *const Diagnostic, *mut u32) -> Status;
}

/// # Safety
///
/// `text` must be null or a C string.
pub(crate) unsafe fn text(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: The caller vouches for it.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}
