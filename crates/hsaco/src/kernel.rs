//! Joining a kernel's metadata to its symbols.

use alloc::vec::Vec;
use core::ops::Range;

use elf_sections::Budget;
use gpubin_bytes::{Input, limits};

use crate::symbols::{DESCRIPTOR_SUFFIX, Symbols, V2_KERNEL};
use crate::{CodeObject, Error, KernelCode, KernelDescriptor, KernelMetadata, Properties, yaml};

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
    address: u64,
    has_code_size: bool,
}

impl<'a> Kernel<'a> {
    /// Its name, mangled if the source was C++.
    pub fn name(&self) -> &'a [u8] {
        self.metadata.name
    }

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
    /// function or kernel, or to the end of the section.
    pub fn code(&self) -> Option<Input<'a>> {
        self.code
    }

    /// The addresses of its [`code`](Self::code), which are not its offsets in the file.
    ///
    /// A program counter, less the address at which the code object was loaded, lies among them.
    /// Before linking they count from the start of the section.
    ///
    /// ```
    /// # let file = std::fs::read("../../fixtures/amd/gfx1100.hsaco")?;
    /// let kernels = hsaco::CodeObject::parse(&file)?.kernels()?;
    /// let at = |pc| kernels.iter().find(|it| it.addresses().is_some_and(|it| it.contains(&pc)));
    /// assert_eq!(at(0x1d08).map(|kernel| kernel.name()), Some(&b"saxpy"[..]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn addresses(&self) -> Option<Range<u64>> {
        self.code.map(|code| self.address..self.address.saturating_add(code.len()))
    }

    /// The size of its machine code, if the file records it.
    pub fn code_size(&self) -> Option<u64> {
        self.code.filter(|_| self.has_code_size).map(Input::len)
    }
}

impl<'a> CodeObject<'a> {
    /// The kernel with this name. It reads them all, so for many take [`kernels`](Self::kernels).
    pub fn kernel(&self, name: impl AsRef<[u8]>) -> Result<Option<Kernel<'a>>, Error> {
        Ok(self.kernels()?.into_iter().find(|kernel| kernel.name() == name.as_ref()))
    }

    /// The kernels, in the order of the metadata, in a code object of any version.
    ///
    /// # Errors
    ///
    /// If metadata or a symbol is damaged, if the file has no room for a descriptor of each kernel,
    /// or if their names or their code add up to far more than the file.
    pub fn kernels(&self) -> Result<Vec<Kernel<'a>>, Error> {
        let symbols = Symbols::read(self.elf())?;
        let kernels = Vec::with_capacity(symbols.expected_count());
        let mut list = KernelList { file: self.elf().input(), symbols, kernels };
        for metadata in self.kernel_metadata() {
            list.push(metadata?, list.kernels.len())?;
        }
        for note in self.yaml_notes() {
            yaml::kernels(note?, |metadata| list.push(metadata, list.kernels.len()))?;
        }
        // Assembly needs no metadata, and the loader finds such kernels all the same.
        let listed = list.kernels.iter().map(|it| symbol_name(&it.metadata));
        for name in list.symbols.other_kernels(listed)? {
            list.push(KernelMetadata { name, ..KernelMetadata::default() }, usize::MAX)?;
        }
        list.finish()
    }
}

/// The kernels that have been read so far.
struct KernelList<'a> {
    file: Input<'a>,
    symbols: Symbols<'a>,
    kernels: Vec<Kernel<'a>>,
}

impl<'a> KernelList<'a> {
    #[inline]
    fn push(&mut self, metadata: KernelMetadata<'a>, position: usize) -> Result<(), Error> {
        let room = self.file.len() / size_of::<KernelDescriptor>() as u64;
        limits::check(self.kernels.len() as u64 + 1, room, "kernel count", self.file.offset())?;
        self.kernels.push(Kernel::join(metadata, position, &mut self.symbols)?);
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Kernel<'a>>, Error> {
        if self.kernels.iter().any(|kernel| !kernel.has_code_size) {
            self.end_code_at_next_kernel();
        }
        let mut budget = Budget::shared(self.file.len(), "the total size of the kernels' code");
        for code in self.kernels.iter().filter_map(Kernel::code) {
            budget.spend(code.len(), code.offset())?;
        }
        Ok(self.kernels)
    }

    /// A kernel whose symbol has no type is not among the functions that end code without a size.
    fn end_code_at_next_kernel(&mut self) {
        let mut starts: Vec<_> =
            self.kernels.iter().filter_map(Kernel::code).map(Input::offset).collect();
        starts.sort_unstable();
        let unsized_kernels = self.kernels.iter_mut().filter(|kernel| !kernel.has_code_size);
        for code in unsized_kernels.filter_map(|kernel| kernel.code.as_mut()) {
            if let Some(next) = starts.get(starts.partition_point(|&it| it <= code.offset())) {
                *code = code.take(next - code.offset());
            }
        }
    }
}

/// The name of a kernel's code, which its descriptor's name extends.
fn symbol_name<'a>(metadata: &KernelMetadata<'a>) -> &'a [u8] {
    metadata.symbol.strip_suffix(DESCRIPTOR_SUFFIX).unwrap_or(metadata.name)
}

impl<'a> Kernel<'a> {
    #[inline]
    fn join(
        metadata: KernelMetadata<'a>,
        position: usize,
        symbols: &mut Symbols<'a>,
    ) -> Result<Self, Error> {
        let pair = match symbols.at_position(position, metadata.name) {
            Some(pair) => pair,
            None => symbols.named(symbol_name(&metadata))?,
        };
        let mut kernel =
            Kernel { metadata, descriptor: None, code: None, address: 0, has_code_size: false };
        let mut header_size = 0;
        if let Some(index) = pair.descriptor {
            let (symbol, bytes) = symbols.bytes_onwards(index)?;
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
        if let Some(index) = pair.code {
            let (symbol, bytes) = symbols.bytes_onwards(index)?;
            let mut code = bytes.slice(0, symbol.size(), "kernel code")?;
            kernel.has_code_size = true;
            // A size of 0 is right for a kernel that a template left empty.
            if code.is_empty() {
                let up_to_next = bytes.take(symbols.distance_to_next_function(&symbol));
                if !is_padding(up_to_next) {
                    (code, kernel.has_code_size) = (up_to_next, false);
                }
            }
            kernel.code = Some(code.skip(header_size));
            kernel.address = symbol.value().wrapping_add(header_size);
        }
        Ok(kernel)
    }
}

/// Whether `code` is only what aligns or ends a section: zeros, `s_nop 0` or `s_code_end`.
fn is_padding(code: Input<'_>) -> bool {
    let words = code.take(4096).bytes().as_chunks().0.iter();
    words
        .map(|&word| u32::from_le_bytes(word))
        .all(|word| matches!(word, 0 | 0xbf80_0000 | 0xbf9f_0000))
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
