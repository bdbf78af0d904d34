//! The vendors' tools put one dash before a long flag.

use std::ffi::OsString;

/// Turns `-name` and `-name=value` into `--name` and `--name=value`, for each name that `is_long`.
pub(crate) fn doubled(words: &[OsString], is_long: impl Fn(&str) -> bool) -> Vec<OsString> {
    let mut words = words.to_vec();
    for word in words.iter_mut().take_while(|word| *word != "--") {
        let Some(flag) = word.to_str().and_then(|word| word.strip_prefix('-')) else { continue };
        let name = flag.split_once('=').map_or(flag, |(name, _)| name);
        if name.len() > 1 && !name.starts_with('-') && is_long(name) {
            *word = format!("--{flag}").into();
        }
    }
    words
}
