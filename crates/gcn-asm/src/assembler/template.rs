//! A macro's parameters, and the places in its body where their arguments go.

use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, OnceCell};
use core::ops::Range;

use hashbrown::HashMap;

use super::source::Site;
use crate::line::is_word;

#[derive(Default)]
pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) default: String,
    pub(super) is_required: bool,
    pub(super) takes_the_rest: bool,
}

pub(super) enum Piece {
    Text(Range<usize>),
    Parameter(usize),
    /// `\@`.
    AllExpansions,
    /// `\+`.
    OwnExpansions,
}

#[derive(Default)]
pub(super) struct Macro {
    pub(super) parameters: Vec<Parameter>,
    /// The position of each parameter.
    pub(super) by_name: HashMap<String, usize>,
    pub(super) body: Site,
    /// The body in pieces, without and with `.altmacro`.
    pub(super) pieces: [OnceCell<Vec<Piece>>; 2],
    pub(super) expansions: Cell<usize>,
}

impl Macro {
    pub(super) fn add(&mut self, parameter: Parameter) {
        self.by_name.insert(parameter.name.clone(), self.parameters.len());
        self.parameters.push(parameter);
    }

    /// The pieces of the body, unless there are more than `most`.
    pub(super) fn split(&self, text: &str, is_altmacro: bool, most: usize) -> Option<Vec<Piece>> {
        let Range { start: mut at, end } = self.body.span;
        let bytes = &text.as_bytes()[..end];
        let (mut pieces, mut copied) = (Vec::new(), at);
        while at < end {
            if pieces.len() > most {
                return None;
            }
            let escaped = usize::from(bytes[at] == b'\\');
            let name = &bytes[at + escaped..];
            let name = &name[..name.iter().take_while(|&&byte| is_word(byte)).count()];
            let length = escaped + name.len();
            let parameter = || self.by_name.get(text.get(at + escaped..at + length)?).copied();
            let (piece, length) = match bytes[at..] {
                [b'\\', b'@', ..] => (Some(Piece::AllExpansions), 2),
                [b'\\', b'+', ..] => (Some(Piece::OwnExpansions), 2),
                [b'\\', b'(', b')', ..] => (None, 3),
                _ if (is_altmacro || escaped == 1)
                    && let Some(index) = parameter() =>
                {
                    let joins = is_altmacro && bytes.get(at + length) == Some(&b'&');
                    (Some(Piece::Parameter(index)), length + usize::from(joins))
                }
                _ => {
                    at += length.max(1);
                    continue;
                }
            };
            pieces.push(Piece::Text(copied..at));
            pieces.extend(piece);
            at += length;
            copied = at;
        }
        pieces.push(Piece::Text(copied..end));
        Some(pieces)
    }
}
