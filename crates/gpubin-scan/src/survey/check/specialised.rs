//! Signs that code is meant for some architectures only, and that host code chooses among it.

use memchr::memmem;

use crate::Image;
use crate::target::parse_nvidia;

/// Words that name a generation of GPUs.
const GENERATIONS: [&str; 9] =
    ["kepler", "maxwell", "pascal", "volta", "turing", "ampere", "hopper", "blackwell", "rubin"];
/// What stands before the number of an architecture.
const NUMBER_PREFIXES: [&str; 6] = ["sm", "sm_", "gfx", "cutlass_", "cdna", "rdna"];

/// Whether a kernel's or a file's name has an architecture in it: `sm90_xmma_gemm`, `Hopper`.
pub(super) fn names_architecture(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    let after = |word: &'static str| {
        let starts_word = |&at: &usize| at == 0 || !name[at - 1].is_ascii_alphabetic();
        memmem::find_iter(&name, word).filter(starts_word).map(|at| &name[at + word.len()..])
    };
    GENERATIONS.into_iter().any(|word| after(word).next().is_some())
        || NUMBER_PREFIXES.into_iter().any(|prefix| after(prefix).any(|it| is_number(prefix, it)))
}

fn is_number(prefix: &str, text: &[u8]) -> bool {
    match text {
        // `sm16` and `cutlass_3` are sizes and versions.
        [b'5'..=b'9', b'0'..=b'9', ..] | [b'1', b'0'..=b'3', b'0'..=b'9', ..] => true,
        [first, ..] => first.is_ascii_digit() && prefix.ends_with("dna"),
        [] => false,
    }
}

/// Whether it was built with features that later GPUs lack, as for `sm_90a`.
pub(super) fn has_suffix(image: &Image) -> bool {
    image.target.as_deref().and_then(parse_nvidia).is_some_and(|(_, sm)| sm.suffix.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_name_an_architecture() {
        let named =
            ["ampere_sgemm_128x64", "_ZN7cutlass4arch4Sm90E", "Tensile_gfx90a.co", "a_sm_100"];
        assert!(named.iter().all(|name| names_architecture(name.as_bytes())));
        let plain = ["trsm64_kernel", "_Z9capturingv", "sm16_tile", "saxpy"];
        assert!(!plain.iter().any(|name| names_architecture(name.as_bytes())));
    }
}
