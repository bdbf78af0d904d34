use alloc::string::String;
use core::fmt;

use cpp_demangle::{DemangleOptions, Symbol};
use gpubin_bytes::limits::{MAX_DEMANGLED_RATIO, MAX_NAME_LENGTH};

/// A kernel's C++ name, without the return type, or `None` if `name` is not a mangled one.
///
/// It is for people to read. The spelling can differ from LLVM's, so keep keys mangled.
/// A name that nests too deep is not demangled; in a debug build, finding that out can take 4 MiB
/// of stack.
pub fn demangle(name: &[u8]) -> Option<String> {
    // HSAIL puts this before each name of a module.
    if let Some(bare) = name.strip_prefix(b"&").filter(|bare| !bare.starts_with(b"&")) {
        return demangle(bare).or_else(|| Some(crate::region::text(bare)));
    }
    let name = without_static_prefix(name);
    if !name.starts_with(b"_Z") {
        return None;
    }
    let symbol = Symbol::new(name).ok()?;
    let options = DemangleOptions::new().no_return_type().hide_expression_literal_types();
    let limit = (MAX_DEMANGLED_RATIO * name.len() as u64).min(MAX_NAME_LENGTH);
    let mut text = Bounded(String::with_capacity(2 * name.len()), limit);
    symbol.structured_demangle(&mut text, &options).ok()?;
    // SYCL names a kernel after a type.
    Some(text.0.strip_prefix("typeinfo name for ").map(String::from).unwrap_or(text.0))
}

/// With `-rdc`, nvcc calls a static kernel `__nv_static_N_`, `N` bytes of module id, `_` and its name.
pub(crate) fn without_static_prefix(name: &[u8]) -> &[u8] {
    let own_name = || {
        let rest = name.strip_prefix(b"__nv_static_")?;
        let (digits, rest) = rest.split_at(memchr::memchr(b'_', rest)?);
        rest.get(str::from_utf8(digits).ok()?.parse::<usize>().ok()?.checked_add(2)?..)
    };
    own_name().unwrap_or(name)
}

/// Text, and its limit.
struct Bounded(String, u64);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() as u64 > self.1 { Err(fmt::Error) } else { Ok(()) }
    }
}
