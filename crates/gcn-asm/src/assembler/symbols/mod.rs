//! Symbols, and the values of the expressions that wait for them.

use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;

use elf_sections::{Binding, SymbolType};
use gfx_target::Processor;
use hashbrown::HashMap;
use hsaco::write::{RelocationKind, Visibility};

use super::operation::{Function, Operator};
use super::source::Site;

mod sum;

pub(super) use sum::{Sum, Unknown};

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
    Call(Function, Rc<[Value]>),
}

impl Node {
    fn argument_count(&self) -> usize {
        match self {
            Self::Call(_, arguments) => arguments.len(),
            _ => 0,
        }
    }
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
    is_referred_to: bool,
    /// Whether its name leads to it, and not to a later value of that name.
    pub(super) is_current: bool,
    /// What its expression came to, once that cannot change.
    resolved: Option<Sum>,
}

impl Symbol {
    /// Whether the symbol table lists it even if it is not defined.
    pub(super) fn is_mentioned(&self) -> bool {
        self.is_referred_to || self.binding.is_some() || self.kind != SymbolType::NOTYPE
    }
}

pub(super) struct Symbols {
    pub(super) all: Vec<Symbol>,
    by_name: HashMap<Rc<str>, usize>,
    /// For each numeric label, the last one and the next.
    numbered: HashMap<u64, [Option<usize>; 2]>,
    nodes: Vec<Node>,
    /// How many arguments the calls among the nodes have.
    arguments: usize,
    /// How many of the first symbols the caller defined. They keep their values.
    given: usize,
    /// How many more nodes and arguments may be visited.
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
            arguments: 0,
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
            is_current: false,
            resolved: None,
        });
        self.all.len() - 1
    }

    pub(super) fn count_records(&self) -> usize {
        // A symbol takes twice the memory of a node.
        2 * self.all.len() + self.nodes.len() + self.arguments
    }

    /// The index of a symbol, which is made if it is new.
    pub(super) fn index(&mut self, name: &str) -> usize {
        self.by_name.get(name).copied().unwrap_or_else(|| {
            let index = self.add(name.into(), Meaning::Undefined);
            self.by_name.insert(self.all[index].name.clone(), index);
            self.all[index].is_current = true;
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

    /// Whether it stays out of the symbol table.
    pub(super) fn is_temporary(&self, index: usize) -> bool {
        let symbol = &self.all[index];
        !symbol.is_current || (symbol.name.starts_with(".L") && symbol.binding.is_none())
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
            let symbol = &mut self.all[index];
            (symbol.name, symbol.is_current) = ("".into(), false);
            symbol.meaning = Meaning::Label((section, 0));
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
                self.all[index].is_current = false;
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
        let [_, next] = *self.numbered.entry(number).or_default();
        let name = Rc::<str>::default();
        let symbol = next.unwrap_or_else(|| self.add(name.clone(), Meaning::Undefined));
        (self.all[symbol].name, self.all[symbol].meaning) = (name, Meaning::Label(position));
        self.numbered.insert(number, [Some(symbol), None]);
    }

    pub(super) fn late(&mut self, node: Node) -> Value {
        self.arguments += node.argument_count();
        self.steps = self.steps.saturating_add(TRIES.saturating_mul(1 + node.argument_count()));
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
}
