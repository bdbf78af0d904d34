//! Assembly text for a terminal.

use std::io::Write;

use anstyle::{AnsiColor, Style};

use super::Look;
use super::text::printable;

/// Appends `text` in colour, if `look` has any, and with its control characters escaped.
pub(crate) fn assembly(text: &[u8], look: Look, out: &mut Vec<u8>) {
    for line in String::from_utf8_lossy(text).lines() {
        let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
        let mut put = |text: &str, style: Style| {
            let style = look.style(if text.trim().is_empty() { Style::new() } else { style });
            let parts: Vec<_> = text.split('\t').map(printable).collect();
            let _ = write!(out, "{style}{}{style:#}", parts.join("\t"));
        };
        if code.trim_end().ends_with(':') {
            put(code, AnsiColor::Yellow.on_default().bold());
        } else {
            let mut is_mnemonic = true;
            for token in code.split_inclusive(|it: char| !is_in_word(it)) {
                let (word, after) =
                    token.split_at(token.find(|it| !is_in_word(it)).unwrap_or(token.len()));
                put(
                    word,
                    if is_mnemonic { AnsiColor::Cyan.on_default().bold() } else { style_of(word) },
                );
                put(after, Style::new());
                // A dual instruction has a second mnemonic after `::`.
                is_mnemonic = (is_mnemonic && word.is_empty()) || token == ":";
            }
        }
        put(comment, Style::new().dimmed());
        out.push(b'\n');
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || "_.%".contains(letter)
}

fn style_of(operand: &str) -> Style {
    match operand.as_bytes() {
        [b'v' | b'a'] | [b'v' | b'a' | b'R', b'0'..=b'9', ..] | [b'%', ..] => {
            AnsiColor::Green.on_default()
        }
        [b's']
        | [b's', b'0'..=b'9', ..]
        | [b'v', b'c', b'c', ..]
        | [b'e', b'x', b'e', b'c', ..] => AnsiColor::Magenta.on_default(),
        _ => Style::new(),
    }
}
