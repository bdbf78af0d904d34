//! Text to statements: a mnemonic with its operands and modifiers as they are written.

use crate::error::{Error, ErrorKind, Span};
use crate::form::{Slot, Variant};
use crate::isa::Generation;
use crate::key::Key;
use crate::table::Row;
use crate::tables::mnemonics::{BY_NAME, Mnemonic};
use crate::{Class, Instruction, Isa, encode, named};

mod argument;
mod cursor;
mod evaluator;
mod modifier;

pub(crate) use argument::{Argument, Forced, RegisterList, Written};
pub(crate) use cursor::Cursor;
pub use evaluator::{Evaluated, Evaluator, Fixup, FixupKind, Numbers, Parsed};
pub(crate) use modifier::Given;

/// More than any instruction has.
const MAX_OPERANDS: usize = 7;
const MAX_MODIFIERS: usize = 12;
const LONGEST_MNEMONIC: usize = 64;

const SUFFIXES: [(&str, Variant); 5] = [
    ("_e64_dpp", Variant::E64Dpp),
    ("_e32", Variant::E32),
    ("_e64", Variant::E64),
    ("_sdwa", Variant::Sdwa),
    ("_dpp", Variant::Dpp),
];

/// One instruction, or one half of a dual instruction.
pub(crate) struct Statement<'a> {
    isa: Isa,
    mnemonic: Mnemonic,
    /// The variant that a suffix asks for.
    suffix: Option<Variant>,
    /// Where the mnemonic is, and the whole statement.
    pub(crate) name: Span,
    pub(crate) span: Span,
    arguments: [Argument; MAX_OPERANDS],
    argument_count: usize,
    modifiers: [Option<Given<'a>>; MAX_MODIFIERS],
    modifier_count: usize,
    pub(crate) list: Option<RegisterList>,
}

impl Isa {
    /// Parses one instruction, which a comment may follow. Integers are plain numbers.
    ///
    /// ```
    /// # use gcn_asm::{ErrorKind, Isa};
    /// # let isa = gfx_target::Processor::from_name("gfx900").and_then(Isa::new).unwrap();
    /// let error = isa.parse("v_add_f32 v0, s1, s2").unwrap_err();
    /// assert_eq!((error.kind(), error.span()), (ErrorKind::ConstantBus(1), 18..20));
    /// ```
    pub fn parse(self, text: &str) -> Result<Instruction, Error> {
        Ok(self.parse_with(text, &mut Numbers)?.instruction)
    }

    /// Parses one instruction, and has `evaluator` read each integer.
    ///
    /// A literal or a branch whose value is not known yet is left zero, and reported as a
    /// [`Fixup`]. Anywhere else an unknown value is an error.
    ///
    /// ```
    /// use gcn_asm::{Error, Evaluated, Evaluator, FixupKind, Isa, Numbers};
    ///
    /// struct Labels;
    ///
    /// impl Evaluator for Labels {
    ///     fn evaluate(&mut self, text: &str, in_bars: bool) -> Result<Evaluated, Error> {
    ///         match text.starts_with("loop") {
    ///             true => Ok(Evaluated { value: None, length: 4 }),
    ///             false => Numbers.evaluate(text, in_bars),
    ///         }
    ///     }
    /// }
    ///
    /// # let isa = gfx_target::Processor::from_name("gfx900").and_then(Isa::new).unwrap();
    /// let fixup = isa.parse_with("s_branch loop", &mut Labels)?.fixup.unwrap();
    /// assert_eq!((fixup.kind, fixup.offset, fixup.span), (FixupKind::Branch, 0, 9..13));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn parse_with(self, text: &str, evaluator: &mut dyn Evaluator) -> Result<Parsed, Error> {
        let mut cursor = Cursor::new(self, text, evaluator);
        let mut first = Statement::begin(&mut cursor)?;
        first.complete(&mut cursor)?;
        if cursor.is_done() {
            return encode::single(self, &first);
        }
        cursor.skip("::");
        let mut second = Statement::begin(&mut cursor)?;
        second.complete(&mut cursor)?;
        if !cursor.is_done() {
            return Err(cursor.at_word(ErrorKind::Expected("the end of the line")));
        }
        encode::dual(self, &first, &second)
    }

    /// Whether it has an instruction of this name, which may be an alias or have a suffix.
    pub fn has_mnemonic(self, name: &str) -> bool {
        let mut numbers = Numbers;
        let mut cursor = Cursor::new(self, name, &mut numbers);
        Statement::begin(&mut cursor).is_ok_and(|it| it.rows().next().is_some())
            && cursor.rest().is_empty()
    }

    /// What an alias stands for. Any other mnemonic stands for itself.
    #[inline]
    fn resolve(self, mnemonic: Mnemonic) -> Mnemonic {
        let table = self.table();
        if table.by_mnemonic(mnemonic).any(|row| self.has(row)) {
            return mnemonic;
        }
        let from = table.aliases.partition_point(|alias| (alias.0 as u16) < mnemonic as u16);
        let mut aliases = table.aliases[from..].iter().take_while(|alias| alias.0 == mnemonic);
        aliases.find(|alias| self.is_in(alias.2)).map_or(mnemonic, |alias| alias.1)
    }
}

fn look_up(word: &str) -> Option<(Mnemonic, Option<Variant>)> {
    let suffixed = SUFFIXES
        .iter()
        .find_map(|&(suffix, variant)| Some((word.strip_suffix(suffix)?, Some(variant))));
    let (name, suffix) = suffixed.unwrap_or((word, None));
    Some((*BY_NAME.get(name)?, suffix))
}

#[cold]
fn look_up_in_any_case(word: &str) -> Option<(Mnemonic, Option<Variant>)> {
    let mut buffer = [0; LONGEST_MNEMONIC];
    let lower = buffer.get_mut(..word.len())?;
    lower.copy_from_slice(word.as_bytes());
    lower.make_ascii_lowercase();
    look_up(str::from_utf8(lower).ok()?)
}

impl<'a> Statement<'a> {
    /// Reads the mnemonic.
    #[inline]
    fn begin(cursor: &mut Cursor<'a, '_>) -> Result<Self, Error> {
        let (start, word) = (cursor.position(), cursor.word());
        let Some((mnemonic, suffix)) = look_up(word).or_else(|| look_up_in_any_case(word)) else {
            let kind = if word.is_empty() {
                ErrorKind::Expected("an instruction")
            } else {
                ErrorKind::UnknownMnemonic
            };
            return Err(cursor.at_word(kind));
        };
        cursor.skip(word);
        let name = cursor.since(start);
        let meaning = cursor.isa.resolve(mnemonic);
        // The aliases of gfx6 and gfx7 are for the long encoding.
        let is_long = meaning != mnemonic && cursor.isa.generation < Generation::Gfx8;
        let suffix = suffix.or(is_long.then_some(Variant::E64));
        Ok(Self {
            isa: cursor.isa,
            mnemonic: meaning,
            suffix,
            name,
            span: name,
            arguments: Default::default(),
            argument_count: 0,
            modifiers: [None; MAX_MODIFIERS],
            modifier_count: 0,
            list: None,
        })
    }

    /// Reads the operands and modifiers, up to the end of the line or `::`.
    fn complete(&mut self, cursor: &mut Cursor<'a, '_>) -> Result<(), Error> {
        // All forms of a mnemonic agree on which operands have a language of their own.
        let form = self.rows().next().ok_or(self.name.error(ErrorKind::Unsupported))?.form();
        let in_memory = matches!(form.class, Class::VectorMemory | Class::Image);
        while !cursor.is_done() && (cursor.peek(0), cursor.peek(1)) != (b':', b':') {
            let start = cursor.position();
            let plain = |value, cursor: &Cursor| Argument {
                value,
                span: cursor.since(start),
                ..Argument::default()
            };
            let expected = form.operands().get(self.argument_count);
            // `a16` is an image's modifier as well as a register.
            let is_a16 = form.class == Class::Image && expected.is_none();
            if let Some(&Slot::Immediate(kind, _)) = expected
                && let Some(value) = named::parse(kind, cursor.word(), cursor)?
            {
                self.push(plain(Written::Named(value), cursor))?;
            } else if !is_a16 && let Some(register) = cursor.numbered_register()? {
                self.push(plain(Written::Register(register), cursor))?;
            } else {
                let word = if cursor.peek(0).is_ascii_lowercase() { cursor.word() } else { "" };
                // `scc` is a cache policy as well as a register.
                if !word.is_empty()
                    && (word != "scc" || (in_memory && self.is_full()))
                    && let Some(given) = cursor.modifier(word)?
                {
                    self.add(given)?;
                } else if word == "off" {
                    cursor.skip(word);
                    self.push(plain(Written::Off, cursor))?;
                } else {
                    let is_address = form.class == Class::Image && self.argument_count == 1;
                    let argument = cursor.source(is_address.then_some(&mut self.list))?;
                    self.push(argument)?;
                }
            }
            cursor.eat(b',');
        }
        self.span = cursor.since(self.name.start as usize);
        Ok(())
    }

    /// Whether it has all the operands of some form.
    fn is_full(&self) -> bool {
        self.modifier_count > 0
            || self.rows().any(|row| row.form().operands().len() == self.argument_count)
    }

    #[inline]
    fn push(&mut self, argument: Argument) -> Result<(), Error> {
        // Only a typed buffer's format may stand before an operand.
        let is_unified = self.isa.generation >= Generation::Gfx10;
        if self
            .modifiers()
            .any(|given| given.key != Key::Format || given.word.is_empty() != is_unified)
        {
            return Err(argument.span.error(ErrorKind::Expected("a modifier")));
        }
        *self
            .arguments
            .get_mut(self.argument_count)
            .ok_or(argument.span.error(ErrorKind::TooManyOperands))? = argument;
        self.argument_count += 1;
        Ok(())
    }

    fn add(&mut self, given: Given<'a>) -> Result<(), Error> {
        if self.modifier(given.key).is_some() {
            return Err(given.span.error(ErrorKind::Duplicate));
        }
        *self
            .modifiers
            .get_mut(self.modifier_count)
            .ok_or(given.span.error(ErrorKind::WrongModifier))? = Some(given);
        self.modifier_count += 1;
        Ok(())
    }

    /// The rows that it may be, in the order in which to try them.
    #[inline]
    pub(crate) fn rows(&self) -> impl Iterator<Item = &'static Row> + Clone + use<> {
        let suffix = self.suffix;
        self.rows_of_any_variant()
            .filter(move |row| suffix.is_none_or(|variant| variant == row.form().variant))
    }

    #[inline]
    pub(crate) fn rows_of_any_variant(&self) -> impl Iterator<Item = &'static Row> + Clone + use<> {
        let isa = self.isa;
        isa.table().by_mnemonic(self.mnemonic).filter(move |row| isa.has(row))
    }

    #[inline]
    pub(crate) fn arguments(&self) -> &[Argument] {
        &self.arguments[..self.argument_count]
    }

    #[inline]
    pub(crate) fn modifiers(&self) -> impl Iterator<Item = &Given<'a>> {
        self.modifiers[..self.modifier_count].iter().flatten()
    }

    #[inline]
    pub(crate) fn modifier(&self, key: Key) -> Option<&Given<'a>> {
        self.modifiers().find(|given| given.key == key)
    }
}
