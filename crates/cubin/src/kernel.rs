//! Gathering what a cubin says about a function, from several sections and two attribute lists.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;

use elf_sections::{Budget, Section};
use gpubin_bytes::Input;

use crate::file::{SECTION_INFO, info_is_section};
use crate::{Attribute, AttributeCode, Cubin, Error, Function, Parameter, Value, attribute};

/// The first CUDA release that is known to mark each instruction that spills or refills.
const FIRST_ANNOTATING_TOOLKIT: u32 = 126;

/// A function with its resources.
#[derive(Clone, Copy, Debug)]
pub struct Kernel<'a> {
    function: Function<'a>,
    info: Input<'a>,
    constant_bank: Option<Input<'a>>,
    shared_bytes: u64,
    local_bytes: u64,
    registers: Option<u32>,
    barriers: u32,
    stack_bytes: Option<u32>,
    frame_bytes: Option<u32>,
    parameter_base: u32,
    parameter_bytes: u32,
    spill_instructions: Option<u32>,
}

impl<'a> Cubin<'a> {
    /// The kernel with this name. It allocates nothing, and reads the whole section table.
    pub fn kernel(&self, name: impl AsRef<[u8]>) -> Result<Option<Kernel<'a>>, Error> {
        for function in self.functions()? {
            let function = function?;
            if function.is_kernel() && function.name() == name.as_ref() {
                return self.describe(function).map(Some);
            }
        }
        Ok(None)
    }

    /// The resources of one function. It allocates nothing, and reads the whole section table.
    pub fn describe(&self, function: Function<'a>) -> Result<Kernel<'a>, Error> {
        let mut kernel = [Kernel::new(self, function, self.annotates_spills())?];
        let only = |key: u32, own: u32| 0..usize::from(key == own);
        self.gather(
            &mut kernel,
            |section| only(section, function.section),
            |symbol| (symbol == function.symbol.index()).then_some(0),
        )?;
        Ok(kernel[0])
    }

    /// All kernels, in the order of their sections, as `cuobjdump` lists them.
    #[cfg(feature = "alloc")]
    pub fn kernels(&self) -> Result<Vec<Kernel<'a>>, Error> {
        let mut functions = Vec::new();
        for function in self.functions()? {
            functions.extend(Some(function?).filter(Function::is_kernel));
        }
        functions.sort_by_key(|function| function.section);
        let annotates_spills = self.annotates_spills();
        let mut kernels = Vec::with_capacity(functions.len());
        let mut by_symbol = alloc::vec![None; self.symbols()?.len() as usize];
        let mut by_section = alloc::vec![0..0; self.elf().section_count() as usize];
        for (index, &function) in functions.iter().enumerate() {
            kernels.push(Kernel::new(self, function, annotates_spills)?);
            by_symbol[function.symbol.index() as usize] = Some(index);
            let aliases = &mut by_section[function.section as usize];
            *aliases = (index - aliases.len())..index + 1;
        }
        self.gather(
            &mut kernels,
            |section| by_section.get(section as usize).cloned().unwrap_or_default(),
            |symbol| *by_symbol.get(symbol as usize)?,
        )?;
        Ok(kernels)
    }

    /// Hands each section and each module attribute to the kernels that it is about.
    fn gather(
        &self,
        kernels: &mut [Kernel<'a>],
        in_section: impl Fn(u32) -> core::ops::Range<usize>,
        with_symbol: impl Fn(u32) -> Option<usize>,
    ) -> Result<(), Error> {
        for section in self.elf().sections().filter(|it| info_is_section(it.header())) {
            if let Some(first) = kernels[in_section(section.header().info)].first_mut() {
                first.take_section(&section)?;
            }
        }
        let size = self.elf().input().len();
        let mut budget = Budget::disjoint(size, "the total size of the kernels' attributes");
        // A second name for the same code has the same sections.
        for index in 0..kernels.len() {
            let first = in_section(kernels[index].function.section).start;
            budget.spend(kernels[first].info.len(), kernels[first].info.offset())?;
            if first == index {
                kernels[index].take_own_attributes()?;
            } else {
                kernels[index] = Kernel { function: kernels[index].function, ..kernels[first] };
            }
        }
        for attribute in self.attributes() {
            let attribute = attribute?;
            if let Value::OfSymbol { symbol, value } = attribute.value()
                && let Some(index) = with_symbol(symbol)
            {
                kernels[index].take_number(attribute.code, value);
            }
        }
        Ok(())
    }

    fn annotates_spills(&self) -> bool {
        self.abi() >= 8 || self.elf().header().version >= FIRST_ANNOTATING_TOOLKIT
    }
}

impl<'a> Kernel<'a> {
    fn new(
        cubin: &Cubin<'a>,
        function: Function<'a>,
        annotates_spills: bool,
    ) -> Result<Self, Error> {
        let text = *cubin.elf().section(function.section)?.header();
        Ok(Self {
            function,
            info: Input::default(),
            constant_bank: None,
            shared_bytes: 0,
            local_bytes: 0,
            // Older cubins have these two in the section header. An attribute overrides that.
            registers: Some(text.info >> 24).filter(|&count| count != 0),
            barriers: (text.flags.bits() >> 20 & 0x1f) as u32,
            stack_bytes: Some(0),
            frame_bytes: None,
            parameter_base: 0,
            parameter_bytes: 0,
            spill_instructions: annotates_spills.then_some(0),
        })
    }

    /// A section's role shows in its name; its type differs between toolchains.
    fn take_section(&mut self, section: &Section<'a>) -> Result<(), Error> {
        if section.header().kind == SECTION_INFO {
            self.info = section.data()?;
        } else if section.name_starts_with(b".nv.shared.") {
            self.shared_bytes = section.header().size;
        } else if section.name_starts_with(b".nv.local.") {
            self.local_bytes = section.header().size;
        } else if section.name_starts_with(b".nv.constant0.") {
            self.constant_bank = Some(section.data()?);
        }
        Ok(())
    }

    fn take_own_attributes(&mut self) -> Result<(), Error> {
        use AttributeCode as Code;
        for attribute in self.attributes() {
            let attribute = attribute?;
            let (Code::PARAM_CBANK
            | Code::CBANK_PARAM_SIZE
            | Code::NUM_BARRIERS
            | Code::ANNOTATIONS) = attribute.code
            else {
                continue;
            };
            match attribute.value() {
                Value::Number(value) => self.take_number(attribute.code, value),
                Value::ParameterBank { base, size, .. } => {
                    (self.parameter_base, self.parameter_bytes) = (base.into(), size.into());
                }
                Value::Annotations(notes) => {
                    let spills = notes.iter().take_while(|[kind, _]| kind.get() == 1).count();
                    let count = self.spill_instructions.get_or_insert(0);
                    *count = count.saturating_add(spills as u32);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn take_number(&mut self, code: AttributeCode, value: u32) {
        match code {
            AttributeCode::REGCOUNT => self.registers = Some(value),
            AttributeCode::FRAME_SIZE => self.frame_bytes = Some(value),
            AttributeCode::MIN_STACK_SIZE => {
                self.stack_bytes = (value != u32::MAX).then_some(value)
            }
            AttributeCode::NUM_BARRIERS => self.barriers = value,
            AttributeCode::CBANK_PARAM_SIZE => self.parameter_bytes = value,
            _ => {}
        }
    }

    /// Its name, mangled if the source was C++.
    pub fn name(&self) -> &'a [u8] {
        self.function.name()
    }

    /// Its machine code, with the callees that were placed in its section.
    pub fn code(&self) -> Input<'a> {
        self.function.code()
    }

    /// Its symbol, linkage and code.
    pub fn function(&self) -> &Function<'a> {
        &self.function
    }

    /// Registers for each thread.
    pub fn registers(&self) -> Option<u32> {
        self.registers
    }

    /// How many barriers it uses, from 0 to 16.
    pub fn barriers(&self) -> u32 {
        self.barriers
    }

    /// Static shared memory. From `sm_90`, linked code counts 1,024 reserved bytes in this.
    pub fn shared_bytes(&self) -> u64 {
        self.shared_bytes
    }

    /// Local memory that is not on the stack, which only early toolchains use.
    pub fn local_bytes(&self) -> u64 {
        self.local_bytes
    }

    /// The stack for each thread, callees included: `STACK` in `cuobjdump -res-usage`.
    ///
    /// It is `None` if recursion makes it unknown, and 0 in code that is not linked yet.
    pub fn stack_bytes(&self) -> Option<u32> {
        self.stack_bytes
    }

    /// The part of the stack that is its own: spills and local arrays.
    pub fn frame_bytes(&self) -> Option<u32> {
        self.frame_bytes
    }

    /// How many instructions spill or refill a register. Before CUDA 12.6 that is not recorded.
    pub fn spill_instructions(&self) -> Option<u32> {
        self.spill_instructions
    }

    /// Constant bank 0: the driver's area, and then room for the parameters.
    pub fn constant_bank(&self) -> Option<Input<'a>> {
        self.constant_bank
    }

    /// Where the parameters start in constant bank 0.
    pub fn parameter_base(&self) -> u32 {
        self.parameter_base
    }

    /// The size of all parameters.
    pub fn parameter_bytes(&self) -> u32 {
        self.parameter_bytes
    }

    /// Its attributes, from `.nv.info.NAME`, in the order of the file.
    pub fn attributes(&self) -> impl Iterator<Item = Result<Attribute<'a>, Error>> + use<'a> {
        attribute::attributes(Ok(self.info))
    }

    /// The value of its first attribute with this code.
    pub fn attribute(&self, code: AttributeCode) -> Option<Value<'a>> {
        // The attributes were checked when the kernel was read.
        self.attributes().flatten().find(|it| it.code == code).map(|it| it.value())
    }

    /// Its parameters, in the order of the file, which is usually last first.
    pub fn parameters_as_stored(&self) -> impl Iterator<Item = Parameter> + use<'a> {
        self.attributes().flatten().filter_map(|attribute| match attribute.value() {
            Value::Parameter(parameter) => Some(parameter),
            _ => None,
        })
    }

    /// Its parameters, first to last.
    #[cfg(feature = "alloc")]
    pub fn parameters(&self) -> Vec<Parameter> {
        let mut parameters: Vec<_> = self.parameters_as_stored().collect();
        parameters.sort_by_key(|parameter| parameter.ordinal);
        parameters
    }
}
