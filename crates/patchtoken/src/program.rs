use gpubin_bytes::{Framed, Input};

use crate::raw::ProgramHeader;
use crate::{Error, Kernel, Token, token};

/// The first bytes of a program, and of its debug data.
pub const MAGIC: [u8; 4] = *b"CTNI";

const HEADER_SIZE: u64 = size_of::<ProgramHeader>() as u64;

/// A program whose kernels all lie within its bytes.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    header: &'a ProgramHeader,
    input: Input<'a>,
    tokens: Input<'a>,
}

impl<'a> Program<'a> {
    /// Whether `bytes` start with a likely header. This tells a program from its debug data, and
    /// from the magic as a constant in a driver's code. It needs 28 bytes.
    pub fn sniff(bytes: &[u8]) -> bool {
        Input::new(bytes).record::<ProgramHeader>(0, "").is_ok_and(|header| {
            header.magic == MAGIC
                && (1..0x1_0000).contains(&header.version.get())
                && header.core.get() != 0
                && matches!(header.pointer_size.get(), 4 | 8)
        })
    }

    /// Reads the program at the start of `input`. It reads each kernel's header to find the end,
    /// and leaves tokens and checksums to [`verify`](Self::verify).
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        input.expect_magic(&MAGIC, "a patch-token program")?;
        let header: &ProgramHeader = input.record(0, "program header")?;
        let tokens =
            input.slice(HEADER_SIZE, header.tokens_size.get().into(), "program's token list")?;
        let mut end = HEADER_SIZE + tokens.len();
        for _ in 0..header.kernel_count.get() {
            end += Kernel::parse(input.skip(end))?.input().len();
        }
        Ok(Self { header, input: input.take(end), tokens })
    }

    /// Checks every token list and every kernel's checksum.
    pub fn verify(&self) -> Result<(), Error> {
        self.tokens().try_for_each(|token| token.map(drop))?;
        self.kernels().try_for_each(|kernel| {
            kernel.verify()?;
            kernel.tokens().try_for_each(|token| token.map(drop))
        })
    }

    /// The program's bytes, without whatever followed them.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// The header.
    pub fn header(&self) -> &'a ProgramHeader {
        self.header
    }

    /// The core family that it was built for, which `zebin::Device::from_core` names.
    pub fn core(&self) -> u32 {
        self.header.core.get()
    }

    /// The tokens of the program's own scope: its constant and global data.
    pub fn tokens(&self) -> impl Iterator<Item = Result<Token<'a>, Error>> + Clone + use<'a> {
        token::tokens(self.tokens)
    }

    /// The kernel with this name.
    pub fn kernel(&self, name: impl AsRef<[u8]>) -> Option<Kernel<'a>> {
        self.kernels().find(|kernel| kernel.name() == name.as_ref())
    }

    /// The kernels, and the [holder of functions](Kernel::holds_functions) if there is one.
    pub fn kernels(&self) -> impl Iterator<Item = Kernel<'a>> + Clone + use<'a> {
        let mut rest = self.input.skip(HEADER_SIZE + self.tokens.len());
        // `parse` has read each of them, so only the end of the program stops this.
        core::iter::from_fn(move || {
            let kernel = Kernel::parse(rest).ok()?;
            rest = rest.skip(kernel.input().len());
            Some(kernel)
        })
    }
}

impl<'a> Framed<'a> for Program<'a> {
    type Error = Error;

    fn parse_framed(input: Input<'a>) -> Result<(Self, u64), Error> {
        Self::parse(input).map(|program| (program, program.input.len()))
    }
}
