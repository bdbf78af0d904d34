//! Working out the expressions that waited for symbols.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use hsaco::write::RelocationKind;

use super::{Meaning, Node, Position, Symbol, Symbols, Value};
use crate::assembler::diagnostic::{Fault, did_you_mean};
use crate::assembler::operation::Operator;
use crate::limits::MAX_VALUE_DEPTH;

/// `plus - minus + offset`: all that a relocation can say.
#[derive(Clone, Copy, Default)]
pub(in crate::assembler) struct Sum {
    pub(in crate::assembler) plus: Option<usize>,
    pub(in crate::assembler) minus: Option<usize>,
    pub(in crate::assembler) offset: i64,
    pub(in crate::assembler) specifier: Option<RelocationKind>,
    /// Whether it was made from labels, even if they cancel.
    pub(in crate::assembler) has_labels: bool,
}

/// Why an expression has no value.
#[derive(Clone, Copy)]
pub(in crate::assembler) enum Unknown {
    Undefined(usize),
    Address,
    DivisionByZero,
    TooDeep,
}

impl Symbols {
    /// The value now, if it needs no label. An instruction's size may depend on only such values.
    #[inline]
    pub(in crate::assembler) fn constant(&mut self, value: Value) -> Option<i64> {
        match value {
            Value::Known(value) => Some(value),
            Value::Late(_) => self
                .sum(value)
                .ok()
                .filter(|sum| !sum.has_labels)
                .and_then(|sum| self.absolute(sum).ok()),
        }
    }

    #[inline]
    pub(in crate::assembler) fn number(&mut self, value: Value) -> Result<i64, Unknown> {
        self.sum(value).and_then(|sum| self.absolute(sum))
    }

    /// A number, or where in `section` an address is.
    pub(in crate::assembler) fn offset_in(
        &mut self,
        section: usize,
        value: Value,
    ) -> Result<i64, Unknown> {
        let sum = self.sum(value)?;
        match sum.plus.and_then(|it| self.position(it)) {
            Some((own, start))
                if own == section && sum.minus.is_none() && sum.specifier.is_none() =>
            {
                Ok(sum.offset.wrapping_add_unsigned(start))
            }
            _ => self.absolute(sum),
        }
    }

    #[inline]
    pub(in crate::assembler) fn sum(&mut self, value: Value) -> Result<Sum, Unknown> {
        self.sum_at(value, 0)
    }

    fn undefined_in(&self, sum: Sum) -> Option<usize> {
        [sum.plus, sum.minus]
            .into_iter()
            .flatten()
            .find(|&it| matches!(self.all[it].meaning, Meaning::Undefined))
    }

    pub(in crate::assembler) fn absolute(&self, sum: Sum) -> Result<i64, Unknown> {
        match sum.plus.or(sum.minus) {
            None => Ok(sum.offset),
            Some(_) => Err(self.undefined_in(sum).map_or(Unknown::Address, Unknown::Undefined)),
        }
    }

    fn sum_at(&mut self, value: Value, depth: usize) -> Result<Sum, Unknown> {
        let node = match value {
            Value::Known(offset) => return Ok(Sum { offset, ..Sum::default() }),
            Value::Late(node) => node,
        };
        let left = self.steps.checked_sub(1 + self.nodes[node].argument_count());
        self.steps = left.filter(|_| depth < MAX_VALUE_DEPTH).ok_or(Unknown::TooDeep)?;
        match self.nodes[node].clone() {
            Node::Symbol(index, specifier) => match self.all[index] {
                Symbol { resolved: Some(sum), .. } if specifier.is_none() => Ok(sum),
                Symbol { meaning: Meaning::Equal(value), .. } if specifier.is_none() => {
                    let sum = self.sum_at(value, depth + 1)?;
                    self.all[index].resolved = self.undefined_in(sum).is_none().then_some(sum);
                    Ok(sum)
                }
                _ => Ok(Sum { plus: Some(index), specifier, has_labels: true, ..Sum::default() }),
            },
            Node::Binary(operator, left, right) => {
                let (left, right) = (self.sum_at(left, depth + 1)?, self.sum_at(right, depth + 1)?);
                match operator {
                    Operator::Add => self.total(left, right),
                    Operator::Subtract if right.specifier.is_none() => self.total(
                        left,
                        Sum {
                            plus: right.minus,
                            minus: right.plus,
                            offset: right.offset.wrapping_neg(),
                            ..right
                        },
                    ),
                    _ => {
                        let offset = operator
                            .apply(self.absolute(left)?, self.absolute(right)?)
                            .ok_or(Unknown::DivisionByZero)?;
                        Ok(Sum {
                            offset,
                            has_labels: left.has_labels || right.has_labels,
                            ..Sum::default()
                        })
                    }
                }
            }
            Node::Call(function, arguments) => {
                let number = |&value: &Value| {
                    self.sum_at(value, depth + 1).and_then(|sum| self.absolute(sum))
                };
                let numbers = arguments.iter().map(number).collect::<Result<Vec<_>, _>>()?;
                let offset =
                    function.apply(&numbers, self.processor).ok_or(Unknown::DivisionByZero)?;
                Ok(Sum { offset, ..Sum::default() })
            }
        }
    }

    pub(in crate::assembler) fn position(&self, symbol: usize) -> Option<Position> {
        match self.all[symbol].meaning {
            Meaning::Label(position) => Some(position),
            _ => None,
        }
    }

    /// Adds two sums. Labels of one section cancel, since no instruction ever changes its size.
    fn total(&self, left: Sum, right: Sum) -> Result<Sum, Unknown> {
        let (mut plus, mut minus) = ([left.plus, right.plus], [left.minus, right.minus]);
        let mut offset = left.offset.wrapping_add(right.offset);
        let specifier = left.specifier.or(right.specifier);
        for (one, other) in
            [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().filter(|_| specifier.is_none())
        {
            let [to, from] = [plus[one], minus[other]].map(|it| self.position(it?));
            if let Some((to, from)) = to.zip(from).filter(|(to, from)| to.0 == from.0) {
                offset = offset.wrapping_add(to.1.wrapping_sub(from.1) as i64);
                (plus[one], minus[other]) = (None, None);
            }
        }
        if [plus, minus].iter().any(|both| both.iter().all(Option::is_some)) {
            let undefined = self.undefined_in(left).or(self.undefined_in(right));
            return Err(undefined.map_or(Unknown::Address, Unknown::Undefined));
        }
        let has_labels = left.has_labels || right.has_labels;
        Ok(Sum {
            plus: plus[0].or(plus[1]),
            minus: minus[0].or(minus[1]),
            offset,
            specifier,
            has_labels,
        })
    }

    /// Whether LLVM takes a literal with this expression as a distance from the literal: if it has
    /// a symbol that is neither absolute nor part of a difference.
    pub(in crate::assembler) fn is_relative(&self, value: Value) -> bool {
        let mut pending = alloc::vec![value];
        while let Some(value) = pending.pop() {
            let Value::Late(node) = value else { continue };
            match self.nodes[node] {
                Node::Symbol(_, specifier) if specifier.is_none_or(RelocationKind::is_relative) => {
                    return true;
                }
                Node::Binary(operator, left, right) if operator != Operator::Subtract => {
                    pending.extend([left, right])
                }
                _ => {}
            }
        }
        false
    }

    #[cold]
    pub(in crate::assembler) fn explain(&self, why: Unknown, span: Range<usize>) -> Fault {
        let message: String = match why {
            Unknown::Undefined(index) => {
                let name = &self.all[index].name;
                let defined =
                    self.all.iter().filter(|it| !matches!(it.meaning, Meaning::Undefined));
                let help = did_you_mean(name, defined.map(|it| &*it.name));
                return Fault::new(span, format!("`{name}` is not defined")).help(help);
            }
            Unknown::Address => "this depends on an address, which only the loader knows".into(),
            Unknown::DivisionByZero => "this divides by zero".into(),
            Unknown::TooDeep => {
                format!(
                    "this is defined by itself, or is past the limit of {MAX_VALUE_DEPTH} steps"
                )
            }
        };
        Fault::new(span, message)
    }
}
