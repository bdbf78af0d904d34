//! An operand as it is written, before any form is chosen.

use super::Cursor;
use crate::error::{Error, ErrorKind, Span};
use crate::image::MAX_PIECES;
use crate::line::is_word;
use crate::{Half, Register, RegisterFile, SourceModifiers};

#[derive(Clone, Copy, Default)]
pub(crate) enum Written {
    Register(Register),
    /// The registers in brackets, which are in [`RegisterList`].
    List,
    Integer(i64),
    Float(f64),
    /// An expression that has no value yet.
    Unknown,
    /// An immediate in its own language, such as `vmcnt(0)`.
    Named(u32),
    #[default]
    Off,
}

/// Whether `lit()` or `lit64()` keeps a constant from going inline.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Forced {
    #[default]
    No,
    Literal32,
    Literal64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Argument {
    pub(crate) value: Written,
    pub(crate) modifiers: SourceModifiers,
    pub(crate) forced: Forced,
    /// Without its source modifiers.
    pub(crate) span: Span,
}

/// `[v4, v9, v[2:3]]`: the addresses of an image, or a tuple that is spelled out.
#[derive(Clone, Copy)]
pub(crate) struct RegisterList {
    pieces: [Register; MAX_PIECES],
    count: usize,
    /// The one register that they make, if they are single and follow one another.
    pub(crate) tuple: Option<Register>,
}

impl RegisterList {
    /// Empty if there are more than an image takes.
    pub(crate) fn pieces(&self) -> &[Register] {
        self.pieces.get(..self.count).unwrap_or_default()
    }
}

impl Cursor<'_, '_> {
    /// The file of the numbered register that is `ahead` bytes on, and the length of its prefix.
    #[inline]
    fn register_file(&self, ahead: usize) -> Option<(RegisterFile, usize)> {
        let spells =
            |prefix: &str| self.rest().get(ahead..).is_some_and(|rest| rest.starts_with(prefix));
        let (file, length) = match self.peek(ahead) {
            b'v' => (RegisterFile::Vector, 1),
            b's' => (RegisterFile::Scalar, 1),
            b'a' => (RegisterFile::Accumulator, if spells("acc") { 3 } else { 1 }),
            b't' if spells("ttmp") => (RegisterFile::Trap, 4),
            _ => return None,
        };
        (self.peek(ahead + length).is_ascii_digit() || self.after(ahead + length) == b'[')
            .then_some((file, length))
    }

    /// `v5`, `v5.h` or `s[4:7]`, if one is at the cursor.
    #[inline]
    pub(super) fn numbered_register(&mut self) -> Result<Option<Register>, Error> {
        let Some((file, mut length)) = self.register_file(0) else { return Ok(None) };
        let start = self.position();
        let (mut first, mut last) = (0u32, 0);
        if self.peek(length).is_ascii_digit() {
            while self.peek(length).is_ascii_digit() {
                first = (first * 10 + u32::from(self.peek(length) - b'0')).min(u16::MAX.into());
                (last, length) = (first, length + 1);
            }
        } else {
            self.advance(length);
            self.advance(1);
            first = self.unsigned(u16::MAX.into())?;
            last = if self.eat(b':') {
                self.within(first.into(), i64::from(first) + 31)? as u32
            } else {
                first
            };
            if self.peek(0) != b']' {
                return Err(self.at_word(ErrorKind::Expected("`]`")));
            }
            length = 1;
        }
        let half = match (self.peek(length), self.peek(length + 1)) {
            (b'.', b'l') => Some(Half::Low),
            (b'.', b'h') => Some(Half::High),
            _ => None,
        };
        length += 2 * usize::from(half.is_some());
        // A name such as `v0_offset` is a symbol.
        if is_word(self.peek(length)) && self.position() == start {
            return Ok(None);
        }
        self.advance(length);
        let register =
            Register { file, first: first as u16, count: (last - first + 1) as u8, half };
        self.evaluator.saw_register(register);
        Ok(Some(register))
    }

    fn register(&mut self) -> Result<Option<Register>, Error> {
        if let Some(register) = self.numbered_register()? {
            return Ok(Some(register));
        }
        let word = self.word();
        Ok(Register::special(word).inspect(|_| self.skip(word)))
    }

    /// Parses what follows `[`.
    fn register_list(&mut self) -> Result<RegisterList, Error> {
        let next = |cursor: &mut Self| {
            cursor.register()?.ok_or_else(|| cursor.at_word(ErrorKind::Expected("a register")))
        };
        let first = next(self)?;
        let mut list = RegisterList { pieces: [first; MAX_PIECES], count: 1, tuple: Some(first) };
        while self.eat(b',') {
            let piece = next(self)?;
            let follows = |tuple: &Register| {
                let singles = usize::from(tuple.count) == list.count
                    && piece.count == 1
                    && tuple.half.or(piece.half).is_none();
                singles
                    && tuple.count < 32
                    && tuple.file == piece.file
                    && tuple.end() == piece.first.into()
            };
            list.tuple = list
                .tuple
                .filter(follows)
                .map(|tuple| Register { count: tuple.count + 1, ..tuple });
            if let Some(room) = list.pieces.get_mut(list.count) {
                *room = piece;
            }
            list.count += 1;
        }
        self.expect(b']', "`,` or `]`")?;
        Ok(list)
    }

    /// A float token with its sign, if one is at the cursor.
    fn float(&mut self) -> Result<Option<f64>, Error> {
        let rest = self.rest();
        let unsigned = rest.strip_prefix(['-', '+']).unwrap_or(rest).trim_ascii_start();
        let hex = unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X"));
        let (digits, radix, mark) = hex.map_or((unsigned, 10, b'e'), |digits| (digits, 16, b'p'));
        let run = |from: usize, radix| {
            from + digits
                .bytes()
                .skip(from)
                .take_while(|&byte| char::from(byte).is_digit(radix))
                .count()
        };
        let byte = |at: usize| digits.as_bytes().get(at).map_or(0, u8::to_ascii_lowercase);
        let whole = run(0, radix);
        let mantissa = if byte(whole) == b'.' { run(whole + 1, radix) } else { whole };
        let exponent = mantissa + 1 + usize::from(matches!(byte(mantissa + 1), b'-' | b'+'));
        let length = if byte(mantissa) == mark && byte(exponent).is_ascii_digit() {
            run(exponent, 10)
        } else {
            mantissa
        };
        if length == whole || (whole == 0 && mantissa <= 1) {
            return Ok(None);
        }
        let value = if hex.is_some() {
            hex_float(&digits[..length])
        } else {
            digits[..length].parse().ok()
        };
        let value = value.ok_or_else(|| self.at_word(ErrorKind::Expected("a number")))?;
        self.advance(rest.len() - digits.len() + length);
        Ok(Some(if rest.starts_with('-') { -value } else { value }))
    }

    /// Whether the `-` at the cursor negates a source, and is not the sign of a number.
    fn negates(&self) -> bool {
        let rest = self.rest()[1..].trim_ascii_start();
        let word = &rest[..rest.bytes().take_while(|&byte| is_word(byte)).count()];
        let numbered = self.register_file(self.rest().len() - rest.len()).is_some();
        numbered
            || rest.starts_with(['|', '['])
            || word == "abs"
            || Register::special(word).is_some()
    }

    /// A register or a constant with any source modifiers.
    ///
    /// Registers in brackets go into `list`. Without one, they must make a tuple.
    pub(super) fn source(
        &mut self,
        list: Option<&mut Option<RegisterList>>,
    ) -> Result<Argument, Error> {
        let mut open = 0;
        let mut call = |cursor: &mut Self, name| {
            let found = cursor.call(name);
            open += usize::from(found);
            found
        };
        let sext = call(self, "sext");
        let neg = !sext
            && ((self.peek(0) == b'-' && self.negates() && self.eat(b'-')) || call(self, "neg"));
        let bars = !sext && self.eat(b'|');
        let abs = bars || (!sext && call(self, "abs"));
        let forced = match () {
            () if self.call("lit") => Forced::Literal32,
            () if self.call("lit64") => Forced::Literal64,
            () => Forced::No,
        };
        let start = self.position();
        let register = if forced == Forced::No && self.peek(0).is_ascii_lowercase() {
            self.register()?
        } else {
            None
        };
        let value = if let Some(register) = register {
            Written::Register(register)
        } else if self.eat(b'[') {
            match (self.register_list()?, list) {
                (registers, Some(list)) => {
                    *list = Some(registers);
                    Written::List
                }
                (RegisterList { tuple: Some(tuple), .. }, None) => Written::Register(tuple),
                _ => {
                    return Err(self
                        .since(start)
                        .error(ErrorKind::Expected("single registers that follow one another")));
                }
            }
        } else if let Some(float) = self.float()? {
            Written::Float(float)
        } else {
            self.expression(bars)?.map_or(Written::Unknown, Written::Integer)
        };
        let span = self.since(start);
        if forced != Forced::No {
            self.expect(b')', "`)`")?;
        }
        if bars {
            self.expect(b'|', "`|`")?;
        }
        (0..open).try_for_each(|_| self.expect(b')', "`)`"))?;
        Ok(Argument { value, modifiers: SourceModifiers { neg, abs, sext }, forced, span })
    }
}

/// The value of `1.8p-3`, which `core` does not parse. It is refused unless it is exact.
fn hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = whole.chars().chain(fraction.chars());
    let digits = digits.try_fold(0u64, |value, digit| {
        Some(value.checked_mul(16)? + u64::from(digit.to_digit(16)?))
    })?;
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let scale = (-1022..=1023)
        .contains(&exponent)
        .then(|| f64::from_bits(((exponent + 1023) as u64) << 52))?;
    (digits as f64 as u64 == digits).then_some(digits as f64 * scale)
}
