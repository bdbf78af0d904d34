//! What a kernel's mangled name tells without the cost of demangling it.

use alloc::vec::Vec;

use memchr::memmem;

use crate::demangle::without_static_prefix;

/// Splits `6reverseIdE` into `reverse` and `IdE`.
fn identifier(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|it| it.is_ascii_digit()).count());
    rest.split_at_checked(str::from_utf8(digits).ok()?.parse().ok()?)
}

/// Replaces `stem` with the qualified name of the function or template that `name` is an instance
/// of: `demo::reverse` for `_ZN4demo7reverseIdLi256EEEvPT_`. Any other name stays as it is.
pub(super) fn template(name: &[u8], stem: &mut Vec<u8>) {
    stem.clear();
    let name = without_static_prefix(name);
    let mut rest = name.strip_prefix(b"_ZTS").or(name.strip_prefix(b"_Z")).unwrap_or_default();
    // A name that is local to a function goes with that function.
    while let [b'Z', inner @ ..] = rest {
        rest = inner;
    }
    let is_nested = rest.starts_with(b"N");
    rest = &rest[usize::from(is_nested)..];
    while let Some((word, after)) = identifier(rest.strip_prefix(b"L").unwrap_or(rest)) {
        stem.extend_from_slice(if stem.is_empty() { b"" } else { b"::" });
        let is_anonymous = word.starts_with(b"_GLOBAL__N") || word.starts_with(b"_INTERNAL_");
        stem.extend_from_slice(if is_anonymous { b"(anonymous namespace)" } else { word });
        rest = if is_nested { after } else { b"" };
    }
    if stem.is_empty() {
        stem.extend_from_slice(name);
    }
}

/// How identifiers start in which nvcc has put a hash of the build.
const HASHED_IDENTIFIERS: [&[u8]; 4] = [b"_GLOBAL__N_", b"_INTERNAL_", b"__nv_static_", b"tmpxft_"];
/// Inline namespaces that hold a library's version and the architectures of the build.
const VERSIONED_NAMESPACES: [&[u8]; 5] = [b"THRUST_", b"CUB_", b"ROCPRIM_", b"HIPCUB_", b"_V_"];
/// What clang and its linker put between a name and a hash.
const HASHED_SUFFIXES: [&[u8]; 6] =
    [b".intern.", b"__intern__", b".static.", b"__static__", b".llvm.", b".__uniq."];

/// `name` without the parts that change from one build to the next.
pub(super) fn stable(name: &[u8]) -> Vec<u8> {
    let suffixes = HASHED_SUFFIXES.iter().filter_map(|suffix| memmem::find(name, suffix));
    let name = without_static_prefix(&name[..suffixes.min().unwrap_or(name.len())]);
    let mut stable = Vec::with_capacity(name.len());
    let mut rest = name;
    while let [first, after @ ..] = rest {
        let changing = first.is_ascii_digit().then(|| changing_identifier(rest)).flatten();
        let (kept, after) = changing.unwrap_or((core::slice::from_ref(first), after));
        stable.extend_from_slice(kept);
        rest = after;
    }
    stable
}

/// If `text` starts with an identifier that changes, the part of it that stays and what follows it.
fn changing_identifier(text: &[u8]) -> Option<(&[u8], &[u8])> {
    // More digits than this are the end of the word before, and then a length.
    const LONGEST_LENGTH: usize = 3;
    text.iter().take(LONGEST_LENGTH + 1).find(|it| !it.is_ascii_digit())?;
    let (word, after) = identifier(text)?;
    let is_version = |start: &[u8]| {
        word.strip_prefix(start).is_some_and(|rest| rest.first().is_some_and(u8::is_ascii_digit))
    };
    let hashed = HASHED_IDENTIFIERS.into_iter().find(|start| word.starts_with(start));
    // CUB has changed from one way of naming its version to another.
    let versioned = VERSIONED_NAMESPACES.into_iter().any(is_version).then_some(&b"VERSION"[..]);
    Some((hashed.or(versioned)?, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_have_the_name_of_their_template() {
        for (name, expected) in [
            ("_ZN4demo7reverseIdLi256EEEvPT_", "demo::reverse"),
            ("_Z5saxpyf4Pair", "saxpy"),
            ("_ZL5localIfEvv", "local"),
            ("_ZN2at12_GLOBAL__N_14fillIiEEvv", "at::(anonymous namespace)::fill"),
            ("_ZZ4mainENKUlvE_clEv", "main"),
            ("sm90_xmma_gemm", "sm90_xmma_gemm"),
            ("_Z99short", "_Z99short"),
        ] {
            let mut stem = Vec::new();
            template(name.as_bytes(), &mut stem);
            assert_eq!(stem.escape_ascii().collect::<Vec<_>>(), expected.as_bytes());
        }
    }

    #[test]
    fn two_builds_of_a_kernel_have_one_stable_name() {
        let same = |one: &str, other: &str| stable(one.as_bytes()) == stable(other.as_bytes());
        let anonymous = "_ZN36_GLOBAL__N__1a2b3c4d_4_k_cu_0badf00d4fillEPf";
        assert!(same(anonymous, "_ZN42_GLOBAL__N__99887766_4_k_cu_12345678_401234fillEPf"));
        assert!(!same(anonymous, "_ZN36_GLOBAL__N__1a2b3c4d_4_k_cu_0badf00d4fillEPd"));
        assert!(same("_ZL4fillPf.intern.8a0fb3c5d1e2f607", "_ZL4fillPf.intern.77"));
        assert!(same("__nv_static_25__1a2b3c4d_4_k_cu_0badf00d__Z4fillPf", "_Z4fillPf"));
        assert!(same("_ZN3cub17CUB_200200_800_NS4scanEv", "_ZN3cub21CUB_200500_800_900_NS4scanEv"));
        assert!(same("_ZN3cub17CUB_200200_800_NS4scanEv", "_ZN3cub16_V_300500_SM_8004scanEv"));
        assert!(!same("_Z4fillILi128EEvv", "_Z4fillILi256EEvv"));
    }
}
