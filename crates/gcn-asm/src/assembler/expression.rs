//! Expressions. What is known is folded as it is read, and the rest is kept for later.

use alloc::format;
use alloc::vec::Vec;
use core::ops::RangeInclusive;

use hsaco::write::RelocationKind;

use super::diagnostic::{Fault, Result};
use super::expansion::{COST_OF_RECORD, COST_OF_TERM};
use super::line::{Line, unescape};
use super::operation::{Function, Operator};
use super::run::Run;
use super::symbols::{Node, Value};
use crate::limits::MAX_EXPRESSION_DEPTH;
use crate::{ErrorKind, Evaluator, Numbers};

const SPECIFIERS: [(&str, RelocationKind); 9] = [
    ("@abs32@lo", RelocationKind::Abs32Lo),
    ("@abs32@hi", RelocationKind::Abs32Hi),
    ("@abs64", RelocationKind::Abs64),
    ("@rel32@lo", RelocationKind::Rel32Lo),
    ("@rel32@hi", RelocationKind::Rel32Hi),
    ("@rel64", RelocationKind::Rel64),
    ("@gotpcrel32@lo", RelocationKind::GotPcRel32Lo),
    ("@gotpcrel32@hi", RelocationKind::GotPcRel32Hi),
    ("@gotpcrel", RelocationKind::GotPcRel),
];

/// Reads a decimal number with a point or an exponent, without a sign.
pub(super) fn float(line: &mut Line) -> Option<f64> {
    let word = line.word();
    let mut length = word.len();
    if word.ends_with(['e', 'E']) && matches!(line.peek(length), b'+' | b'-') {
        length += 1 + line.rest()[length + 1..].bytes().take_while(u8::is_ascii_digit).count();
    }
    line.rest()[..length].parse().ok().inspect(|_| line.advance(length))
}

impl Run<'_, '_> {
    #[inline]
    pub(super) fn expression(&mut self, line: &mut Line) -> Result<Value> {
        self.binary(line, 1, 0)
    }

    /// An expression whose value must be known at once.
    pub(super) fn integer(&mut self, line: &mut Line) -> Result<i64> {
        let start = line.at;
        let value = self.expression(line)?;
        self.symbols.number(value).map_err(|why| self.symbols.explain(why, line.since(start)))
    }

    pub(super) fn within(&mut self, line: &mut Line, range: RangeInclusive<i64>) -> Result<i64> {
        let start = line.at;
        let value = self.integer(line)?;
        if range.contains(&value) {
            return Ok(value);
        }
        let bound = if value < *range.start() {
            format!("less than {}", range.start())
        } else {
            format!("more than {}", range.end())
        };
        Err(Fault::new(line.since(start), format!("the value is {value}, which is {bound}")))
    }

    #[inline]
    fn binary(&mut self, line: &mut Line, least: u8, depth: usize) -> Result<Value> {
        let mut left = self.primary(line, depth)?;
        while let Some((operator, length, level)) = Operator::read([line.peek(0), line.peek(1)])
            && level >= least
        {
            line.advance(length);
            let right = self.binary(line, level + 1, depth + 1)?;
            left = self.symbols.combine(operator, left, right);
        }
        Ok(left)
    }

    /// An expression with no operator outside its parentheses.
    pub(super) fn primary(&mut self, line: &mut Line, depth: usize) -> Result<Value> {
        self.charge_step(COST_OF_TERM, &(line.at..line.at))?;
        let first = line.peek(0);
        match first {
            _ if depth > MAX_EXPRESSION_DEPTH => Err(line.expected(&format!(
                "an expression within the limit of {MAX_EXPRESSION_DEPTH} levels"
            ))),
            b'0'..=b'9' => self.number(line),
            b'.' if line.peek(1).is_ascii_digit()
                && let Some(value) = float(line) =>
            {
                Ok(Value::Known(value.to_bits() as i64))
            }
            b'(' => {
                line.advance(1);
                let value = self.binary(line, 1, depth + 1)?;
                line.expect(b')').and(Ok(value))
            }
            b'+' | b'-' | b'~' | b'!' => {
                line.advance(1);
                let value = self.primary(line, depth + 1)?;
                let mut with = |left, operator, right| {
                    self.symbols.combine(operator, Value::Known(left), right)
                };
                Ok(match first {
                    b'-' => with(0, Operator::Subtract, value),
                    b'~' => with(-1, Operator::BitXor, value),
                    b'!' => {
                        let is_zero = with(0, Operator::Equal, value);
                        with(1, Operator::BitAnd, is_zero)
                    }
                    _ => value,
                })
            }
            b'\'' => {
                let before = *line;
                let token = line.take_token().as_bytes();
                match token.get(1..token.len() - 1).and_then(unescape).as_deref() {
                    Some(&[byte]) => Ok(Value::Known(byte.into())),
                    _ => Err(before.expected("one character in quotes")),
                }
            }
            _ => self.named(line, depth),
        }
    }

    #[inline]
    fn number(&mut self, line: &mut Line) -> Result<Value> {
        let (start, word) = (line.at, line.word());
        let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
        let why = match Numbers.evaluate(digits, false) {
            Ok(number) => {
                line.advance(word.len());
                return Ok(Value::Known(number.value.unwrap_or(0)));
            }
            Err(error) => error.kind(),
        };
        let fault = |message| Fault::new(start..start + word.len(), message);
        if let Some(label) = word.strip_suffix(['b', 'f']).and_then(|it| it.parse().ok()) {
            line.advance(word.len());
            let symbol = self
                .symbols
                .numbered(label, word.ends_with('f'))
                .ok_or_else(|| fault("no such label is before this"))?;
            return Ok(self.symbols.late(Node::Symbol(symbol, None)));
        }
        match why {
            ErrorKind::OutOfRange => Err(fault("the number has more than 64 bits")),
            _ if word.contains(['.', 'e', 'E'])
                && let Some(value) = float(line) =>
            {
                Ok(Value::Known(value.to_bits() as i64))
            }
            _ => Err(fault("invalid number")),
        }
    }

    fn named(&mut self, line: &mut Line, depth: usize) -> Result<Value> {
        let before = *line;
        let name = line.name().map_err(|_| before.expected("an expression"))?;
        if line.peek(0) == b'@' {
            let starts = |name: &str| {
                line.rest().get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name))
            };
            let found = SPECIFIERS.into_iter().find(|(name, _)| starts(name));
            let (specifier, kind) = found
                .ok_or_else(|| line.expected("a relocation specifier, such as `@rel32@lo`"))?;
            line.advance(specifier.len());
            let symbol = self.symbols.refer(name);
            return Ok(self.symbols.late(Node::Symbol(symbol, Some(kind))));
        }
        if line.peek(0) == b'('
            && let Some((function, count)) = Function::named(name)
        {
            let mut arguments = Vec::new();
            while line.eat(if arguments.is_empty() { b'(' } else { b',' }) {
                arguments.push(self.binary(line, 1, depth + 1)?);
                self.foresee(arguments.len() * COST_OF_RECORD, &line.since(before.at))?;
            }
            line.expect(b')')?;
            if let Some(count) = count.filter(|&count| count != arguments.len()) {
                return Err(Fault::new(
                    line.since(before.at),
                    format!("`{name}` takes {count} arguments"),
                ));
            }
            return Ok(self.symbols.late(Node::Call(function, arguments.into())));
        }
        Ok(if name == "." {
            self.symbols.anonymous(self.sections.position())
        } else {
            self.symbols.value_of(name)
        })
    }
}
