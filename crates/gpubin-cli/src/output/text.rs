//! Text for a person: safe on a terminal, and short enough to read.

use std::borrow::Cow;
use std::path::PathBuf;

use gpubin::Place;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Whether a terminal would act on `letter`, or reorder the text around it.
pub(super) fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether `bytes` are printable ASCII and none is `special`. It has no early exit, so that it
/// compiles to vector instructions.
pub(super) fn is_plain(bytes: &[u8], special: [u8; 2]) -> bool {
    let is_other =
        |byte: u8| !(b' '..=b'~').contains(&byte) | (byte == special[0]) | (byte == special[1]);
    !bytes.iter().fold(false, |any, &byte| any | is_other(byte))
}

/// `text` with its control characters written as escapes.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if is_plain(text.as_bytes(), [0; 2]) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unsafe(letter) {
            escaped.extend(letter.escape_default())
        } else {
            escaped.push(letter)
        }
    }
    escaped.into()
}

/// The last part of the member's name or, outside an archive, of the path.
pub(crate) fn file_name(place: &Place) -> &str {
    let name = place.member.as_deref().unwrap_or(&place.path);
    name.rsplit(['/', std::path::MAIN_SEPARATOR]).next().unwrap_or(name)
}

/// The path, and the member if there is one.
pub(crate) fn full_name(place: &Place) -> String {
    place
        .member
        .as_ref()
        .map_or(place.path.to_string(), |member| format!("{}: {member}", place.path))
}

/// The one path, or how many there are.
pub(crate) fn input_name(paths: &[PathBuf]) -> String {
    match paths {
        [path] => path.display().to_string(),
        paths => format!("the {} paths", paths.len()),
    }
}

/// What to add to the message that `paths` hold nothing, since a folder may be full of links.
pub(crate) fn about_links(paths: &[PathBuf]) -> &'static str {
    let mut entries = paths.iter().flat_map(std::fs::read_dir).flatten().flatten();
    match entries.any(|entry| entry.file_type().is_ok_and(|it| it.is_symlink())) {
        true => " (symbolic links in a folder are skipped: name them)",
        false => "",
    }
}

/// `4,270`.
pub(crate) fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1 image`, `4,270 images`.
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `517.06 MB`.
pub(crate) fn size(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}

/// How many columns printable `text` takes.
pub(super) fn width_of(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// Fits a C++ name into `width` columns. It gives up the parameters, then the namespaces, and
/// then its end.
pub(crate) fn shorten(name: &str, width: usize) -> Cow<'_, str> {
    let fits = |text: &str| width_of(text) <= width;
    if fits(name) {
        return name.into();
    }
    let name = without_parameters(name);
    if fits(name) {
        return name.into();
    }
    let name = without_namespaces(name);
    if fits(&name) {
        return name.into();
    }
    let mut used = 0;
    let start = name.chars().take_while(|letter| {
        used += letter.width().unwrap_or(0);
        used < width
    });
    start.chain(['…']).collect()
}

fn without_parameters(name: &str) -> &str {
    let mut depth = 0;
    let opening = name.bytes().rposition(|byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    });
    opening.filter(|&at| at > 0 && name.ends_with(')')).map_or(name, |at| &name[..at])
}

fn without_namespaces(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let parts = name.split_inclusive("::").map(|part| match part.strip_suffix("::") {
        // What follows `Type<T>::` is a member, and needs its class.
        Some(scope) if !scope.ends_with(['>', ')', '}']) => {
            scope.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_')
        }
        _ => part,
    });
    parts.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_up_its_least_useful_parts_first() {
        let name = "lib::(anonymous namespace)::scan<lib::sum<int>::op, 256>(void (*)(int), int)";
        assert_eq!(shorten(name, 80), name);
        assert_eq!(shorten(name, 60), "lib::(anonymous namespace)::scan<lib::sum<int>::op, 256>");
        assert_eq!(shorten(name, 40), "scan<sum<int>::op, 256>");
        assert_eq!(shorten(name, 10), "scan<sum<…");
    }

    #[test]
    fn wide_letters_count_twice() {
        assert_eq!(shorten("核函数核函数", 7), "核函数…");
    }

    #[test]
    fn control_characters_become_escapes() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}\u{202e}é"), r"a\u{1b}[2J\n\u{9b}\u{202e}é");
    }
}
