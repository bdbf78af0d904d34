//! Where each variable lies in its segment.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::index::{Indexed, Named};
use crate::{Alignment, CodeOffset, Problem, Segment, Type, raw};

/// A variable or an argument, with its place.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// Its name, with the `&` or `%`.
    pub name: &'a [u8],
    /// Where it is defined.
    pub scope: SymbolScope,
    /// Its segment.
    pub segment: Segment,
    /// Its offset in that segment; `u64::MAX` for a global or readonly variable that does not fit
    /// in 64 bits of addresses together with those before it.
    pub offset: u64,
    /// Its size in bytes. An array whose length is left open has none.
    pub size: u64,
    /// Its alignment: the larger of its element's size and its `align` qualifier.
    pub align: u64,
    /// Its type, or that of its elements.
    pub element: Type,
    /// Its length, if it is an array.
    pub length: Option<u64>,
    /// Where its directive is, which is how an address refers to it.
    pub directive: CodeOffset,
    /// The fields of that directive.
    pub variable: &'a raw::Variable,
}

/// Where a variable is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolScope {
    /// At module level.
    Module,
    /// Among a function's output arguments.
    Output,
    /// Among the input arguments.
    Input,
    /// In a body.
    Body,
    /// In the arg block of a call. Its offset counts from the start of that block.
    ArgBlock,
}

impl Named for Symbol<'_> {
    fn stored_name(&self) -> &[u8] {
        self.name
    }

    fn gives_way(&self) -> bool {
        self.scope == SymbolScope::ArgBlock
    }
}

impl<'a> Symbol<'a> {
    /// The symbol of a variable, which has no offset yet.
    pub(super) fn new(
        name: &'a [u8],
        scope: SymbolScope,
        directive: CodeOffset,
        variable: &'a raw::Variable,
    ) -> Result<Self, Problem> {
        let (ty, segment) = (variable.ty(), variable.segment());
        let natural = ty.element_size().ok_or_else(|| Problem::invalid("variable type", ty.0))?;
        let align = match variable.align() {
            Alignment::NONE => natural,
            asked => natural.max(asked.bytes().ok_or(Problem::invalid("alignment", asked.0))?),
        };
        let (element, length) = (ty.element(), ty.is_array().then(|| variable.dim()));
        let size = natural.checked_mul(length.unwrap_or(1)).ok_or(Problem::Overflow)?;
        let offset = 0;
        Ok(Self { name, scope, segment, offset, size, align, element, length, directive, variable })
    }
}

/// How much of a segment is taken.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub(super) size: u64,
    align: u64,
}

impl Extent {
    /// Puts `symbol` at the first aligned offset after all that is there.
    pub(super) fn place(&mut self, symbol: &mut Symbol<'_>) -> Result<(), Problem> {
        let start = self.size.checked_next_multiple_of(symbol.align);
        let span = start.and_then(|start| Some((start, start.checked_add(symbol.size)?)));
        (symbol.offset, self.size) = match (span, symbol.segment) {
            (Some(span), _) => span,
            // A runtime allocates these one by one, so a valid module can have more than fit.
            (None, Segment::GLOBAL | Segment::READONLY) => (u64::MAX, u64::MAX),
            (None, _) => return Err(Problem::Overflow),
        };
        self.align = self.align.max(symbol.align);
        Ok(())
    }
}

pub(super) type Extents = BTreeMap<Segment, Extent>;

/// The variables of a module, or those of a kernel or function on top of its module's.
#[derive(Clone, Debug)]
pub struct StorageMap<'a> {
    symbols: Indexed<Symbol<'a>>,
    /// Each declaration, in file order, with the index of its definition.
    declarations: Vec<(CodeOffset, usize)>,
    /// The segments in which this scope has variables.
    pub(super) extents: Extents,
    outer: Option<Arc<Self>>,
}

impl<'a> StorageMap<'a> {
    pub(super) fn new(
        symbols: Vec<Symbol<'a>>,
        declarations: &[(CodeOffset, &[u8])],
        extents: Extents,
        outer: Option<Arc<Self>>,
    ) -> Self {
        let symbols = Indexed::new(symbols);
        let declarations =
            declarations.iter().filter_map(|&(at, name)| Some((at, symbols.position(name)?)));
        Self { declarations: declarations.collect(), symbols, extents, outer }
    }

    /// The symbols of this scope alone, in file order.
    pub fn symbols(&self) -> &[Symbol<'a>] {
        &self.symbols
    }

    /// The module's map, if this is the map of a kernel or a function.
    pub fn outer(&self) -> Option<&Self> {
        self.outer.as_deref()
    }

    /// The symbol with this name, here or else in the module. The sigil may be left out.
    ///
    /// Arg blocks may reuse names: [`at`](Self::at) tells their variables apart.
    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<&Symbol<'a>> {
        let name = name.as_ref();
        self.symbols.named(name).or_else(|| self.outer()?.symbols.named(name))
    }

    /// The symbol that an operand refers to, here or else in the module. A declaration gives its
    /// definition, or `None` if another module has that.
    pub fn at(&self, directive: CodeOffset) -> Option<&Symbol<'a>> {
        let defined = self.symbols.binary_search_by_key(&directive, |it| it.directive);
        let index = defined.or_else(|_| {
            let declared = self.declarations.binary_search_by_key(&directive, |it| it.0);
            declared.map(|index| self.declarations[index].1)
        });
        index.ok().map(|index| &self.symbols[index]).or_else(|| self.outer()?.at(directive))
    }

    /// Where the last variable in `segment` ends, the module's variables included.
    pub fn size(&self, segment: Segment) -> u64 {
        self.extent(segment).size
    }

    /// The alignment that the start of `segment` needs for these variables.
    pub fn align(&self, segment: Segment) -> u64 {
        self.extent(segment).align.max(1)
    }

    pub(super) fn extent(&self, segment: Segment) -> Extent {
        let own = self.extents.get(&segment).copied();
        own.or_else(|| Some(self.outer()?.extent(segment))).unwrap_or_default()
    }
}
