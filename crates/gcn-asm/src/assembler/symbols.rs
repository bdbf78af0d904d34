//! Symbols, and the values of the expressions that wait for them.

use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use elf_sections::{Binding, SymbolType};
use gfx_target::Processor;
use hashbrown::HashMap;
use hsaco::write::{RelocationKind, Visibility};

use super::diagnostic::{Fault, did_you_mean};
use super::operation::{Function, Operator};
use super::source::Site;

/// How many operators and symbols one value may lie behind.
const MAX_DEPTH: usize = 400;
/// How often, on average, an expression may be tried before it has a value.
const TRIES: usize = 64;

const NEXT_FREE: [&str; 2] = [".amdgcn.next_free_vgpr", ".amdgcn.next_free_sgpr"];

#[derive(Clone, Copy)]
pub(super) enum Value {
    Known(i64),
    /// The index of a node.
    Late(usize),
}

#[derive(Clone)]
pub(super) enum Node {
    Symbol(usize, Option<RelocationKind>),
    Binary(Operator, Value, Value),
    Call(Function, Box<[Value]>),
}

/// A section's index, and an offset in it.
pub(super) type Position = (usize, u64);

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Undefined,
    Label(Position),
    Equal(Value),
    /// Local data share, with its alignment.
    Lds(u64),
}

#[derive(Clone)]
pub(super) struct Symbol {
    pub(super) name: Rc<str>,
    pub(super) meaning: Meaning,
    pub(super) binding: Option<Binding>,
    pub(super) visibility: Visibility,
    pub(super) kind: SymbolType,
    pub(super) size: Option<(Value, Site)>,
    /// Whether `.extern` has said that the loader supplies it.
    pub(super) is_import: bool,
    /// Whether a node names it, and must not see a later value.
    pub(super) is_referred_to: bool,
    /// What its expression came to, once that cannot change.
    resolved: Option<Sum>,
}

/// `plus - minus + offset`: all that a relocation can say.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub(super) plus: Option<usize>,
    pub(super) minus: Option<usize>,
    pub(super) offset: i64,
    pub(super) specifier: Option<RelocationKind>,
    /// Whether it was made from labels, even if they cancel.
    pub(super) has_labels: bool,
}

/// Why an expression has no value.
#[derive(Clone, Copy)]
pub(super) enum Unknown {
    Undefined(usize),
    Address,
    DivisionByZero,
    TooDeep,
}

pub(super) struct Symbols {
    pub(super) all: Vec<Symbol>,
    by_name: HashMap<Rc<str>, usize>,
    /// For each numeric label, the last one and the next.
    numbered: HashMap<u64, [Option<usize>; 2]>,
    nodes: Vec<Node>,
    /// How many of the first symbols the caller defined. They keep their values.
    given: usize,
    /// How many more nodes may be visited.
    steps: usize,
    pub(super) processor: Option<Processor>,
    /// The values of [`NEXT_FREE`].
    pub(super) next_free: [i64; 2],
}

impl Symbols {
    pub(super) fn new(defined: &[(&str, i64)]) -> Self {
        let mut symbols = Self {
            all: Vec::new(),
            by_name: HashMap::new(),
            numbered: HashMap::new(),
            nodes: Vec::new(),
            given: 0,
            steps: 1 << 20,
            processor: None,
            next_free: [0; 2],
        };
        defined.iter().for_each(|&(name, value)| _ = symbols.assign(name, Value::Known(value)));
        symbols.given = symbols.all.len();
        symbols
    }

    fn add(&mut self, name: Rc<str>, meaning: Meaning) -> usize {
        let (visibility, kind) = (Visibility::Default, SymbolType::NOTYPE);
        self.all.push(Symbol {
            name,
            meaning,
            binding: None,
            visibility,
            kind,
            size: None,
            is_import: false,
            is_referred_to: false,
            resolved: None,
        });
        self.all.len() - 1
    }

    /// The index of a symbol, which is made if it is new.
    pub(super) fn index(&mut self, name: &str) -> usize {
        self.by_name.get(name).copied().unwrap_or_else(|| {
            let index = self.add(name.into(), Meaning::Undefined);
            self.by_name.insert(self.all[index].name.clone(), index);
            index
        })
    }

    pub(super) fn named(&mut self, name: &str) -> &mut Symbol {
        let index = self.index(name);
        &mut self.all[index]
    }

    pub(super) fn refer(&mut self, name: &str) -> usize {
        let index = self.index(name);
        self.all[index].is_referred_to = true;
        index
    }

    /// Whether its name leads to it, and not to a later value of that name.
    pub(super) fn is_current(&self, index: usize) -> bool {
        self.by_name.get(&self.all[index].name) == Some(&index)
    }

    /// Whether it stays out of the symbol table.
    pub(super) fn is_temporary(&self, index: usize) -> bool {
        let symbol = &self.all[index];
        !self.is_current(index) || (symbol.name.starts_with(".L") && symbol.binding.is_none())
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        let is_defined = |&index: &usize| !matches!(self.all[index].meaning, Meaning::Undefined);
        self.by_name.get(name).is_some_and(is_defined) || self.predefined(name).is_some()
    }

    fn predefined(&self, name: &str) -> Option<i64> {
        let version = || self.processor.map(Processor::version);
        Some(match name {
            ".amdgcn.gfx_generation_number" => version()?.major.into(),
            ".amdgcn.gfx_generation_minor" => version()?.minor.into(),
            ".amdgcn.gfx_generation_stepping" => version()?.stepping.into(),
            "UC_VERSION_GFX7" => 0,
            "UC_VERSION_GFX8" => 1,
            "UC_VERSION_GFX9" => 2,
            "UC_VERSION_GFX10" => 4,
            "UC_VERSION_GFX11" => 6,
            "UC_VERSION_GFX12" => 9,
            "UC_VERSION_W64_BIT" => 0x2000,
            "UC_VERSION_W32_BIT" => 0x4000,
            "UC_VERSION_MDP_BIT" => 0x8000,
            _ => self.next_free[NEXT_FREE.iter().position(|it| *it == name)?],
        })
    }

    #[inline]
    pub(super) fn value_of(&mut self, name: &str) -> Value {
        match self.by_name.get(name).map(|&index| self.all[index].meaning) {
            Some(Meaning::Equal(Value::Known(value))) => Value::Known(value),
            None if let Some(value) = self.predefined(name) => Value::Known(value),
            _ => {
                let symbol = self.refer(name);
                self.late(Node::Symbol(symbol, None))
            }
        }
    }

    /// Makes the name of a section stand for its start, if it is used and has no other meaning.
    pub(super) fn define_section(&mut self, name: &str, section: usize) {
        let is_free = |&it: &usize| {
            matches!(self.all[it], Symbol { meaning: Meaning::Undefined, binding: None, .. })
        };
        if let Some(index) = self.by_name.get(name).copied().filter(is_free) {
            (self.all[index].name, self.all[index].meaning) =
                ("".into(), Meaning::Label((section, 0)));
        }
    }

    /// Says whether the name was free.
    pub(super) fn define(&mut self, name: &str, meaning: Meaning) -> bool {
        let symbol = self.named(name);
        let is_free = matches!(symbol.meaning, Meaning::Undefined);
        if is_free {
            symbol.meaning = meaning;
        }
        is_free
    }

    /// Gives a name a value, perhaps not for the first time. Says whether it can have one.
    pub(super) fn assign(&mut self, name: &str, value: Value) -> bool {
        let value = self.constant(value).map_or(value, Value::Known);
        if let Some(counter) = NEXT_FREE.iter().position(|it| *it == name) {
            return self.constant(value).map(|value| self.next_free[counter] = value).is_some();
        }
        let mut index = self.index(name);
        match self.all[index].meaning {
            Meaning::Label(_) | Meaning::Lds(_) => return false,
            _ if index < self.given => return false,
            Meaning::Equal(_) if self.all[index].is_referred_to => {
                self.all.push(Symbol { is_referred_to: false, ..self.all[index].clone() });
                index = self.all.len() - 1;
                self.by_name.insert(self.all[index].name.clone(), index);
            }
            _ => {}
        }
        (self.all[index].meaning, self.all[index].resolved) = (Meaning::Equal(value), None);
        true
    }

    pub(super) fn anonymous(&mut self, position: Position) -> Value {
        let symbol = self.add("".into(), Meaning::Label(position));
        self.late(Node::Symbol(symbol, None))
    }

    /// `1b`, or `1f`.
    pub(super) fn numbered(&mut self, number: u64, is_ahead: bool) -> Option<usize> {
        let [last, next] = *self.numbered.entry(number).or_default();
        if !is_ahead {
            return last;
        }
        let next =
            next.unwrap_or_else(|| self.add(format!("{number}f").into(), Meaning::Undefined));
        self.numbered.insert(number, [last, Some(next)]);
        Some(next)
    }

    pub(super) fn define_numbered(&mut self, number: u64, position: Position) {
        let symbol = self.numbered(number, true).expect("there is always a next label");
        self.all[symbol].meaning = Meaning::Label(position);
        self.numbered.insert(number, [Some(symbol), None]);
    }

    pub(super) fn late(&mut self, node: Node) -> Value {
        self.steps += TRIES;
        self.nodes.push(node);
        Value::Late(self.nodes.len() - 1)
    }

    #[inline]
    pub(super) fn combine(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        match (left, right) {
            (Value::Known(left), Value::Known(right))
                if let Some(value) = operator.apply(left, right) =>
            {
                Value::Known(value)
            }
            _ => self.late(Node::Binary(operator, left, right)),
        }
    }

    /// The value now, if it needs no label. An instruction's size may depend on only such values.
    #[inline]
    pub(super) fn constant(&mut self, value: Value) -> Option<i64> {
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
    pub(super) fn number(&mut self, value: Value) -> Result<i64, Unknown> {
        self.sum(value).and_then(|sum| self.absolute(sum))
    }

    #[inline]
    pub(super) fn sum(&mut self, value: Value) -> Result<Sum, Unknown> {
        self.sum_at(value, 0)
    }

    fn undefined_in(&self, sum: Sum) -> Option<usize> {
        [sum.plus, sum.minus]
            .into_iter()
            .flatten()
            .find(|&it| matches!(self.all[it].meaning, Meaning::Undefined))
    }

    pub(super) fn absolute(&self, sum: Sum) -> Result<i64, Unknown> {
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
        self.steps =
            self.steps.checked_sub(1).filter(|_| depth < MAX_DEPTH).ok_or(Unknown::TooDeep)?;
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

    pub(super) fn position(&self, symbol: usize) -> Option<Position> {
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
    pub(super) fn is_relative(&self, value: Value) -> bool {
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
    pub(super) fn explain(&self, why: Unknown, span: Range<usize>) -> Fault {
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
                format!("this is defined by itself, or is past the limit of {MAX_DEPTH} steps")
            }
        };
        Fault::new(span, message)
    }
}
