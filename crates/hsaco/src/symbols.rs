//! Finding the two symbols of each kernel.

use alloc::vec::Vec;

use elf_sections::{Budget, Elf, Symbol, SymbolTable, SymbolType};
use gpubin_bytes::Input;
use hashbrown::{HashMap, HashSet};

use crate::read_ahead::ReadAhead;
use crate::{Error, KernelDescriptor};

/// `STT_AMDGPU_HSA_KERNEL`, which marks the kernels of version 2.
pub(crate) const V2_KERNEL: SymbolType = SymbolType(10);
pub(crate) const DESCRIPTOR_SUFFIX: &[u8] = b".kd";

/// The indices of a kernel's symbols. In version 2 they are the same.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pair {
    pub(crate) code: Option<u32>,
    pub(crate) descriptor: Option<u32>,
}

#[derive(Clone, Copy)]
struct Function {
    address: u64,
    name_offset: u32,
    index: u32,
}

pub(crate) struct Symbols<'a> {
    elf: Elf<'a>,
    table: SymbolTable<'a>,
    /// Sorted. Empty kernels share an address, and their names lie in the order of their making.
    functions: Vec<Function>,
    /// The descriptors by address, each with the function that it points to. Compilers write the
    /// metadata in this order. Names run to kilobytes, so that saves reading most of the table's.
    in_order: Vec<Pair>,
    names: ReadAhead<'a>,
    /// Built when a kernel is not where that order has it.
    by_name: Option<HashMap<&'a [u8], Pair>>,
}

impl<'a> Symbols<'a> {
    pub(crate) fn read(elf: &Elf<'a>) -> Result<Self, Error> {
        // Kernels are exported, and the dynamic table is several times shorter than the full one.
        let table = match elf.dynamic_symbols()? {
            table if table.len() > 1 => table,
            _ => elf.symbols()?,
        };
        let (mut functions, mut descriptors) = (Vec::new(), Vec::new());
        for symbol in table.iter().filter(|symbol| symbol.section_index().is_some()) {
            match symbol.kind() {
                SymbolType::FUNC | V2_KERNEL => functions.push(Function {
                    address: symbol.value(),
                    name_offset: symbol.name_offset(),
                    index: symbol.index(),
                }),
                SymbolType::OBJECT if symbol.size() == size_of::<KernelDescriptor>() as u64 => {
                    descriptors.push((symbol.value(), symbol.index()));
                }
                _ => {}
            }
        }
        functions.sort_unstable_by_key(|function| (function.address, function.name_offset));
        descriptors.sort_unstable_by_key(|descriptor| descriptor.0);
        let names = ReadAhead::new(table.names());
        let mut symbols =
            Self { elf: *elf, table, functions, names, in_order: Vec::new(), by_name: None };
        let mut taken = alloc::vec![0; symbols.functions.len()];
        let pair = |&(address, index): &(u64, u32)| {
            let raw: &KernelDescriptor = symbols.bytes_onwards(index).ok()?.1.record(0, "").ok()?;
            let entry = address.wrapping_add_signed(raw.kernel_code_entry_byte_offset.get());
            let first = symbols.functions.partition_point(|function| function.address < entry);
            let taken = taken.get_mut(first)?;
            let function =
                symbols.functions.get(first + *taken).filter(|it| it.address == entry)?;
            *taken += 1;
            Some(Pair { code: Some(function.index), descriptor: Some(index) })
        };
        // Before linking, a descriptor points nowhere.
        if elf.header().kind != elf_sections::FileType::REL {
            symbols.in_order = descriptors.iter().filter_map(pair).collect();
        }
        Ok(symbols)
    }

    pub(crate) fn expected_count(&self) -> usize {
        self.in_order.len()
    }

    /// The symbols of the kernel at `position` in the metadata, if they have this name.
    pub(crate) fn at_position(&mut self, position: usize, name: &[u8]) -> Option<Pair> {
        let pair = *self.in_order.get(position)?;
        let code = self.table.get(pair.code?).ok()?;
        self.names.of(self.table.names().offset_of(code.name_offset().into()));
        code.is_named(name).then_some(pair)
    }

    pub(crate) fn named(&mut self, name: &[u8]) -> Result<Pair, Error> {
        Ok(self.by_name()?.get(name).copied().unwrap_or_default())
    }

    /// The names of the kernels that have a descriptor and are not among `listed`.
    pub(crate) fn other_kernels(
        &mut self,
        listed: impl ExactSizeIterator<Item = &'a [u8]>,
    ) -> Result<Vec<&'a [u8]>, Error> {
        if self.by_name.is_none() && listed.len() == self.in_order.len() && listed.len() > 0 {
            return Ok(Vec::new());
        }
        let listed: HashSet<_> = listed.collect();
        let others = self.by_name()?.iter().filter(|(name, _)| !listed.contains(*name));
        let mut others: Vec<_> =
            others.filter_map(|(name, it)| Some((it.descriptor?, *name))).collect();
        others.sort_unstable();
        Ok(others.into_iter().map(|(_, name)| name).collect())
    }

    /// A symbol, and its section's bytes from there on.
    #[inline]
    pub(crate) fn bytes_onwards(&self, index: u32) -> Result<(Symbol<'a>, Input<'a>), Error> {
        let symbol = self.table.get(index)?;
        Ok((symbol, symbol.data_onwards(&self.elf)?))
    }

    /// How far the next function is from `symbol`, which is 0 if one starts at the same place.
    pub(crate) fn distance_to_next_function(&self, symbol: &Symbol<'_>) -> u64 {
        let first = self.functions.partition_point(|function| function.address < symbol.value());
        let next = self.functions[first..].iter().find(|it| it.index != symbol.index());
        let next = next.and_then(|function| self.table.get(function.index).ok());
        let next = next.filter(|next| next.section_index() == symbol.section_index());
        next.map_or(u64::MAX, |next| next.value() - symbol.value())
    }

    fn by_name(&mut self) -> Result<&HashMap<&'a [u8], Pair>, Error> {
        let by_name = match self.by_name.take() {
            Some(by_name) => by_name,
            None => index_by_name(&self.table, self.elf.name_budget())?,
        };
        Ok(self.by_name.insert(by_name))
    }
}

fn index_by_name<'a>(
    table: &SymbolTable<'a>,
    mut budget: Budget,
) -> Result<HashMap<&'a [u8], Pair>, Error> {
    let mut by_name = HashMap::<_, Pair>::new();
    for symbol in table.iter().filter(|symbol| symbol.section_index().is_some()) {
        let (index, mut name) = (Some(symbol.index()), || symbol.name_within(&mut budget));
        match symbol.kind() {
            V2_KERNEL => _ = by_name.insert(name()?, Pair { code: index, descriptor: index }),
            SymbolType::FUNC | SymbolType::NOTYPE => {
                by_name.entry(name()?).or_default().code = index
            }
            SymbolType::OBJECT => {
                if let Some(name) = name()?.strip_suffix(DESCRIPTOR_SUFFIX) {
                    by_name.entry(name).or_default().descriptor = index;
                }
            }
            _ => {}
        }
    }
    Ok(by_name)
}
