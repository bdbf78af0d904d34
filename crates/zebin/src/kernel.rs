use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use elf_sections::{Budget, SymbolType};
use gpubin_bytes::Input;
use hashbrown::{HashMap, HashSet};

use crate::info::{ArgumentInfo, KernelInfo, MemoryBuffer};
use crate::{Error, ErrorKind, Zebin};

/// The entry of `.ze_info` that is no kernel, but holds the functions that kernels call.
const FUNCTIONS: &str = "Intel_Symbol_Table_Void_Program";

/// One kernel of a zebin.
#[derive(Clone)]
pub struct Kernel<'a> {
    /// Its name, as its symbol or its section has it.
    pub name: &'a [u8],
    /// Its entry in `.ze_info`.
    pub info: KernelInfo<'a>,
    /// Its machine code, without the padding of its section.
    pub code: Input<'a>,
    descriptions: Vec<ArgumentInfo<'a>>,
    records_spills: bool,
}

/// One argument of a kernel, gathered from all the entries that speak of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument<'a> {
    /// Its position in the kernel's signature.
    pub index: u32,
    /// `value`, or the space that it points to: `global`, `constant`, `local`, `image`, `sampler`.
    /// A value that the kernel does not use has no kind.
    pub kind: Option<&'a str>,
    /// Where it, or the first piece of it, lies in the cross-thread data.
    pub offset: Option<u32>,
    /// Its size in bytes.
    pub size: Option<u32>,
    /// Its name.
    pub name: Option<&'a str>,
    /// Its type, such as `float*`.
    pub type_name: Option<&'a str>,
    /// Such as `__global`.
    pub address_qualifier: Option<&'a str>,
    /// Such as `__read_only`.
    pub access_qualifier: Option<&'a str>,
    /// Such as `const`.
    pub type_qualifiers: Option<&'a str>,
}

impl<'a> Zebin<'a> {
    /// The kernel with this name. It reads them all, so for many take [`kernels`](Self::kernels).
    pub fn kernel(&self, name: impl AsRef<[u8]>) -> Result<Option<Kernel<'a>>, Error> {
        Ok(self.kernels()?.into_iter().find(|kernel| kernel.name() == name.as_ref()))
    }

    /// The kernels, in the order of `.ze_info`.
    ///
    /// # Errors
    ///
    /// If `.ze_info` is damaged or past a [limit](crate::limits), or a kernel in it has no code of
    /// its own.
    pub fn kernels(&self) -> Result<Vec<Kernel<'a>>, Error> {
        let info = self.info()?;
        let records_spills = info.version_numbers() >= Some((1, 39));
        let code = self.code_by_name()?;
        let mut descriptions: HashMap<_, _> =
            info.kernels_misc_info.into_iter().map(|it| (it.name, it.args_info)).collect();
        let info_offset = self.info_text()?.offset();
        let refuse = |kind| Error::new(info_offset, kind);
        let (mut kernels, mut names) = (Vec::new(), HashSet::new());
        let mut budget = Budget::disjoint(self.elf().input().len(), "the total size of the code");
        for info in info.kernels.into_iter().filter(|info| info.name != FUNCTIONS) {
            let found = code.get_key_value(info.name.as_bytes());
            let (&name, &code) = found.ok_or_else(|| refuse(ErrorKind::NoCode))?;
            if !names.insert(name) {
                return Err(refuse(ErrorKind::KernelNamedTwice));
            }
            budget.spend(code.len(), code.offset())?;
            let descriptions = descriptions.remove(&info.name).unwrap_or_default();
            kernels.push(Kernel { name, info, code, descriptions, records_spills });
        }
        Ok(kernels)
    }

    /// A symbol gives the true length of code. Without one, or with the size 0 that `ocloc asm`
    /// leaves, the whole of `.text.NAME` has to do.
    fn code_by_name(&self) -> Result<HashMap<&'a [u8], Input<'a>>, Error> {
        self.check_names()?;
        let mut code = HashMap::new();
        for section in self.elf().sections().filter(|it| it.name_starts_with(b".text.")) {
            code.insert(&section.name()?[".text.".len()..], section.data()?);
        }
        for symbol in self.symbols()?.iter() {
            let section = symbol.section_index();
            if let Some(section) = section.filter(|_| symbol.kind() == SymbolType::FUNC)
                && symbol.size() != 0
            {
                let data = self.elf().section(section)?.data()?;
                code.insert(symbol.name()?, data.slice(symbol.value(), symbol.size(), "code")?);
            }
        }
        Ok(code)
    }
}

impl<'a> Kernel<'a> {
    /// Its name, as the kernels of the other formats give it.
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// Its machine code, likewise.
    pub fn code(&self) -> Input<'a> {
        self.code
    }

    /// The size of the register file, such as 128 or 256. It is not the number in use.
    pub fn grf_count(&self) -> Option<u32> {
        self.info.execution_env.grf_count
    }

    /// How many work items one hardware thread runs.
    pub fn simd_width(&self) -> Option<u32> {
        self.info.execution_env.simd_size
    }

    /// Static shared local memory. `__local` arguments add to it at launch.
    pub fn slm_bytes(&self) -> u32 {
        self.info.execution_env.slm_size
    }

    /// How many barriers it uses.
    pub fn barrier_count(&self) -> u32 {
        self.info.execution_env.barrier_count
    }

    /// The only work-group size that it can run with.
    pub fn required_group_size(&self) -> Option<[u32; 3]> {
        let size = self.info.execution_env.required_work_group_size.as_slice();
        size.try_into().ok().filter(|size| size != &[0; 3])
    }

    /// Scratch space for each hardware thread, in all slots. It holds spills and private arrays.
    pub fn scratch_bytes(&self) -> u64 {
        self.buffer_bytes(|buffer| buffer.r#type == "scratch")
    }

    /// Private memory in a global buffer, for each hardware thread.
    pub fn private_bytes(&self) -> u64 {
        self.buffer_bytes(|buffer| buffer.r#type == "global")
    }

    /// The bytes of spilled registers for each hardware thread. Before version 1.39 of `.ze_info`,
    /// they are known only where they have a buffer of their own.
    pub fn spill_bytes(&self) -> Option<u64> {
        if self.records_spills {
            return Some(self.info.execution_env.spill_size.into());
        }
        Some(self.buffer_bytes(|buffer| buffer.usage == "spill_fill_space")).filter(|&it| it != 0)
    }

    fn buffer_bytes(&self, is_counted: impl Fn(&MemoryBuffer<'_>) -> bool) -> u64 {
        let lanes = u64::from(self.simd_width().unwrap_or(1));
        let buffers = self.info.per_thread_memory_buffers.iter().filter(|it| is_counted(it));
        buffers
            .map(|buffer| u64::from(buffer.size) * if buffer.is_simt_thread { lanes } else { 1 })
            .fold(0, u64::saturating_add)
    }

    /// The size of the cross-thread data: the arguments, and those that the driver adds. Like the
    /// driver, it rounds up to 32 bytes.
    pub fn argument_bytes(&self) -> u64 {
        let pieces = self.info.payload_arguments.iter();
        let ends =
            pieces.filter_map(|it| Some(u64::try_from(it.offset).ok()? + u64::from(it.size)));
        ends.max().unwrap_or(0).next_multiple_of(32)
    }

    /// Its arguments in order, without those that the driver adds.
    pub fn arguments(&self) -> Vec<Argument<'_>> {
        let mut arguments: BTreeMap<_, _> =
            self.descriptions.iter().map(|it| (it.index, Argument::described(it))).collect();
        for piece in &self.info.payload_arguments {
            let Some(Ok(index)) = piece.arg_index.map(u32::try_from) else { continue };
            let kind = match &*piece.arg_type {
                "arg_byvalue" => Some("value"),
                "arg_bypointer" => piece.addrspace.as_deref().or(Some("pointer")),
                "buffer_address" => None,
                _ => continue,
            };
            let it = arguments.entry(index).or_insert(Argument { index, ..Argument::default() });
            it.kind = it.kind.or(kind);
            if piece.size != 0 {
                it.offset = it.offset.into_iter().chain(piece.offset.try_into().ok()).min();
                // A struct comes in pieces, and ends no sooner than the last one.
                let start = piece.source_offset.map_or(0, |at| at.try_into().unwrap_or(0));
                it.size = it.size.max(piece.size.checked_add(start));
            }
        }
        arguments.into_values().collect()
    }
}

impl<'a> Argument<'a> {
    fn described(info: &'a ArgumentInfo<'_>) -> Self {
        let given = |text: &'a str| Some(text).filter(|&text| !text.is_empty() && text != "NONE");
        let (type_name, size) = info.type_name.split_once(';').unwrap_or((&info.type_name, ""));
        Self {
            index: info.index,
            size: size.parse().ok(),
            name: given(&info.name),
            type_name: given(type_name),
            address_qualifier: given(&info.address_qualifier),
            access_qualifier: given(&info.access_qualifier),
            type_qualifiers: given(&info.type_qualifiers),
            ..Self::default()
        }
    }
}

impl core::fmt::Debug for Kernel<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &gpubin_bytes::quoted(self.name))
            .field("code", &self.code)
            .field("info", &self.info)
            .finish_non_exhaustive()
    }
}
