//! Joining a kernel's metadata to its symbols.

use alloc::vec::Vec;

use elf_sections::{Elf, Symbol, SymbolTable, SymbolType};
use gpubin_bytes::Input;
use hashbrown::HashMap;

use crate::{CodeObject, Error, KernelCode, KernelDescriptor, KernelMetadata, Properties, yaml};

/// `STT_AMDGPU_HSA_KERNEL`, which marks the kernels of version 2.
const V2_KERNEL: SymbolType = SymbolType(10);
const DESCRIPTOR_SUFFIX: &[u8] = b".kd";

/// The record from which a kernel is dispatched.
#[derive(Clone, Copy, Debug)]
pub enum Descriptor<'a> {
    /// From version 3.
    Current(&'a KernelDescriptor),
    /// Version 2.
    V2(&'a KernelCode),
}

/// A kernel: its metadata, its descriptor and its code.
#[derive(Clone, Debug)]
pub struct Kernel<'a> {
    metadata: KernelMetadata<'a>,
    descriptor: Option<Descriptor<'a>>,
    code: Option<Input<'a>>,
    has_code_size: bool,
}

impl<'a> Kernel<'a> {
    /// Its metadata. In a code object that has none, these are the values of the descriptor.
    pub fn metadata(&self) -> &KernelMetadata<'a> {
        &self.metadata
    }

    /// Its descriptor, unless the symbol is missing.
    pub fn descriptor(&self) -> Option<Descriptor<'a>> {
        self.descriptor
    }

    /// Its machine code, unless the symbol is missing.
    ///
    /// Hand-written assembly often gives its symbol no size. The code then runs up to the next
    /// function, or to the end of the section.
    pub fn code(&self) -> Option<Input<'a>> {
        self.code
    }

    /// The size of its machine code, if the file records it.
    pub fn code_size(&self) -> Option<u64> {
        self.code.filter(|_| self.has_code_size).map(Input::len)
    }
}

impl<'a> CodeObject<'a> {
    /// The kernels, in the order of the metadata, in a code object of any version.
    pub fn kernels(&self) -> Result<Vec<Kernel<'a>>, Error> {
        let mut symbols = Symbols::read(self.elf())?;
        let mut kernels = Vec::new();
        for metadata in self.kernel_metadata() {
            kernels.push(symbols.join(metadata?)?);
        }
        for note in self.yaml_notes() {
            for metadata in yaml::kernels(note?)? {
                kernels.push(symbols.join(metadata)?);
            }
        }
        // Assembly needs no metadata, and the loader finds such kernels all the same.
        if kernels.len() < symbols.descriptor_count {
            let mut rest: Vec<_> = symbols.by_name.iter().filter(|(_, it)| !it.is_joined).collect();
            rest.sort_by_key(|(_, it)| it.descriptor);
            let names: Vec<&[u8]> =
                rest.iter().filter(|(_, it)| it.descriptor.is_some()).map(|it| *it.0).collect();
            for name in names {
                kernels.push(symbols.join(KernelMetadata { name, ..KernelMetadata::default() })?);
            }
        }
        Ok(kernels)
    }
}

/// The indices of a kernel's two symbols. In version 2 they are the same.
#[derive(Default)]
struct Pair {
    code: Option<u32>,
    descriptor: Option<u32>,
    is_joined: bool,
}

struct Symbols<'a, 'e> {
    elf: &'e Elf<'a>,
    table: SymbolTable<'a>,
    by_name: HashMap<&'a [u8], Pair>,
    descriptor_count: usize,
    /// The section and value of each function, sorted. Filled when a size is missing.
    starts: Vec<(Option<u32>, u64)>,
}

impl<'a, 'e> Symbols<'a, 'e> {
    fn read(elf: &'e Elf<'a>) -> Result<Self, Error> {
        // Kernels are exported, and the dynamic table is several times shorter than the full one.
        let table = match elf.dynamic_symbols()? {
            table if table.len() > 1 => table,
            _ => elf.symbols()?,
        };
        let mut by_name =
            HashMap::<_, Pair>::with_capacity((table.len() as usize / 2).min(1 << 16));
        let mut descriptor_count = 0;
        for symbol in table.iter().filter(|symbol| symbol.section_index().is_some()) {
            let (name, is_code, is_descriptor) = match symbol.kind() {
                SymbolType::FUNC | SymbolType::NOTYPE => (symbol.name()?, true, false),
                V2_KERNEL => (symbol.name()?, true, true),
                SymbolType::OBJECT => match symbol.name()?.strip_suffix(DESCRIPTOR_SUFFIX) {
                    Some(name) => (name, false, true),
                    None => continue,
                },
                _ => continue,
            };
            let pair = by_name.entry(name).or_default();
            if is_code {
                pair.code = Some(symbol.index());
            }
            if is_descriptor {
                pair.descriptor = Some(symbol.index());
                descriptor_count += 1;
            }
        }
        Ok(Self { elf, table, by_name, descriptor_count, starts: Vec::new() })
    }

    fn join(&mut self, metadata: KernelMetadata<'a>) -> Result<Kernel<'a>, Error> {
        let name = metadata.symbol.strip_suffix(DESCRIPTOR_SUFFIX).unwrap_or(metadata.name);
        let mut kernel = Kernel { metadata, descriptor: None, code: None, has_code_size: false };
        let Some(pair) = self.by_name.get_mut(name) else { return Ok(kernel) };
        pair.is_joined = true;
        let (code, descriptor) = (pair.code, pair.descriptor);

        let mut header_size = 0;
        if let Some(index) = descriptor {
            let symbol = self.table.get(index)?;
            let bytes = symbol.data_onwards(self.elf)?;
            let descriptor = if symbol.kind() == V2_KERNEL {
                header_size = size_of::<KernelCode>() as u64;
                Descriptor::V2(bytes.record(0, "amd_kernel_code_t")?)
            } else {
                Descriptor::Current(bytes.record(0, "kernel descriptor")?)
            };
            if kernel.metadata.map.is_none() {
                fill_in(&mut kernel.metadata, descriptor);
            }
            kernel.descriptor = Some(descriptor);
        }
        if let Some(index) = code {
            let symbol = self.table.get(index)?;
            kernel.has_code_size = symbol.size() != 0;
            let code = if kernel.has_code_size {
                symbol.data(self.elf)?
            } else {
                symbol.data_onwards(self.elf)?.take(self.distance_to_next_function(&symbol))
            };
            kernel.code = Some(code.skip(header_size));
        }
        Ok(kernel)
    }

    fn distance_to_next_function(&mut self, symbol: &Symbol<'_>) -> u64 {
        let place = |symbol: &Symbol<'_>| (symbol.section_index(), symbol.value());
        if self.starts.is_empty() {
            let is_function = |it: &Symbol<'_>| matches!(it.kind(), SymbolType::FUNC | V2_KERNEL);
            self.starts.extend(self.table.iter().filter(is_function).map(|it| place(&it)));
            self.starts.push((Some(u32::MAX), u64::MAX));
            self.starts.sort_unstable();
        }
        let (section, start) = place(symbol);
        let next = self.starts.get(self.starts.partition_point(|&it| it <= (section, start)));
        next.filter(|next| next.0 == section).map_or(u64::MAX, |next| next.1 - start)
    }
}

/// Takes from the descriptor what the metadata does not have.
fn fill_in(it: &mut KernelMetadata<'_>, descriptor: Descriptor<'_>) {
    let (group, private, kernarg, wavefront) = match descriptor {
        Descriptor::Current(raw) => {
            it.uses_dynamic_stack = Some(raw.properties().contains(Properties::USES_DYNAMIC_STACK));
            let sizes = (raw.group_segment_fixed_size, raw.private_segment_fixed_size);
            (sizes.0, sizes.1, raw.kernarg_size.get().into(), Some(64 >> u8::from(raw.is_wave32())))
        }
        Descriptor::V2(raw) => {
            it.sgpr_count.get_or_insert(raw.wavefront_sgpr_count.get().into());
            it.vgpr_count.get_or_insert(raw.workitem_vgpr_count.get().into());
            let group = raw.workgroup_group_segment_byte_size;
            let wavefront = 1_u32.checked_shl(raw.wavefront_size.into());
            (
                group,
                raw.workitem_private_segment_byte_size,
                raw.kernarg_segment_byte_size.get(),
                wavefront,
            )
        }
    };
    it.group_segment_fixed_size.get_or_insert(group.get().into());
    it.private_segment_fixed_size.get_or_insert(private.get().into());
    it.kernarg_segment_size.get_or_insert(kernarg);
    it.wavefront_size = it.wavefront_size.or(wavefront);
}
