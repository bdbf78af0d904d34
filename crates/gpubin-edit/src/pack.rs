use cubin::write::FatbinWriter;
use elf_sections::compose::{NewSection, compose};
use elf_sections::write::Identity;
use elf_sections::{Class, FileType, Machine, SectionFlags, SectionHeader, SectionType};
use gfx_target::TargetId;
use gpubin_bytes::{Buffer, Compression, Encoder};
use gpubin_scan::{Code, Format, Image, Target, Value, Vendor, Walk};
use offload_bundle::write::BundleWriter;

use crate::binary::compress_bundle;
use crate::{Error, ErrorKind, Note};

/// The entry that Clang's tools expect first. The runtime skips it, whatever the host.
const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
/// The member of an Intel archive that the driver compiles for all other devices.
const GENERIC_IR: &str = "generic_ir";
/// The HIP runtime reads no more of a bundle's table.
const MAX_TABLE_SIZE: u64 = 4096;

/// Puts one vendor's images into its container: an offload bundle, a fatbin or an Intel archive.
///
/// ```
/// # let read = |name| std::fs::read(format!("../../fixtures/nvidia/{name}"));
/// let mut pack = gpubin_edit::Pack::new().compress(true);
/// for name in ["sm_86.cubin", "sm_90a.cubin", "kernels.ptx"] {
///     pack.add(name, &read(name)?)?;
/// }
/// let fatbin = pack.finish()?;
/// assert_eq!(gpubin_scan::Walk::bytes("kernels.fatbin", &fatbin).count(), 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Pack {
    images: Vec<(Image, Vec<u8>)>,
    compresses: bool,
    notes: Vec<Note>,
}

impl Pack {
    /// No images yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to compress with zstd, which older runtimes cannot read.
    pub fn compress(self, compresses: bool) -> Self {
        Self { compresses, ..self }
    }

    /// Adds the images in `file`: a bare one, or those of a container. `name` stands for its path.
    ///
    /// # Errors
    ///
    /// If it is damaged or has none, or if one is another vendor's than those before it, or would
    /// hide one of them from the runtime.
    pub fn add(&mut self, name: &str, file: &[u8]) -> Result<(), Error> {
        self.add_images(None, name, file)
    }

    /// Like [`add`](Self::add), for images that must be for `gpu`. A patch-token program needs this
    /// for a driver to find it, since it records only its generation.
    pub fn add_for(&mut self, gpu: &Target, name: &str, file: &[u8]) -> Result<(), Error> {
        self.add_images(Some(gpu), name, file)
    }

    fn add_images(&mut self, gpu: Option<&Target>, name: &str, file: &[u8]) -> Result<(), Error> {
        let (mut buffer, before) = (Buffer::new(), self.images.len());
        for unit in Walk::bytes(name, file) {
            for code in unit?.load(&mut buffer)? {
                let image = self.entry(gpu, &code)?;
                if let Some((other, _)) =
                    self.images.iter().find(|(other, _)| conflict(other, &image))
                {
                    return Err(ErrorKind::Conflict(describe(other), describe(&image)).into());
                }
                self.images.push((image, code.bytes().to_vec()));
            }
        }
        if self.images.len() == before {
            Err(Error::from(ErrorKind::NoGpuCode).at(name))
        } else {
            Ok(())
        }
    }

    /// The image as its container will list it.
    fn entry(&mut self, gpu: Option<&Target>, code: &Code<'_>) -> Result<Image, Error> {
        let mut image = code.image().clone();
        if let Some(gpu) = gpu.filter(|gpu| !gpu.matches(&image)) {
            return Err(Error::unsupported(format_args!("{} is not for {gpu}", describe(&image))));
        }
        match (image.vendor, image.format) {
            (None | Some(Vendor::Intel), Format::Spirv) => {
                (image.vendor, image.label) = (Some(Vendor::Intel), Some(GENERIC_IR.into()));
            }
            _ if !is_packable(&image) => {
                let why = format!("{} fits no bundle, fatbin or Intel archive", describe(&image));
                return Err(Error::unsupported(why));
            }
            (Some(Vendor::Intel), format) if gpu.is_some() || image.container.is_none() => {
                let named = gpu.filter(|_| format == Format::Patchtoken);
                image.target = named.map(Target::to_string).or(image.target);
                image.label = Some(self.member_name(&image, code)?);
            }
            _ => {}
        }
        Ok(image)
    }

    /// What to know about the images so far.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The name under which Intel's driver looks for an image in an archive.
    fn member_name(&mut self, image: &Image, code: &Code<'_>) -> Result<String, Error> {
        let device = image.target.as_deref().and_then(|name| name.parse::<zebin::Device>().ok());
        let device =
            device.ok_or_else(|| Error::unsupported("it names no device").at(&image.place))?;
        if device.usual_version().is_none() {
            let text = format!(
                "it names only its core, {device}, and a driver looks in an archive for a device: name one, as GPU=FILE"
            );
            self.notes.push(Note::new(&image.place, text));
        }
        let is_narrow = code.details()?.get("address_bits") == Some(&Value::Unsigned(32));
        Ok(zebin::ArchiveWriter::member_name(if is_narrow { 32 } else { 64 }, device))
    }

    /// The container, with the images in the order in which they were added.
    pub fn finish(&self) -> Result<Vec<u8>, Error> {
        let container = match self.images.first().and_then(|(image, _)| image.vendor) {
            Some(Vendor::Amd) => self.bundle()?,
            Some(Vendor::Nvidia) => self.fatbin()?,
            Some(Vendor::Intel) => self.archive()?,
            _ => return Err(ErrorKind::NoGpuCode.into()),
        };
        self.verify(&container)?;
        Ok(container)
    }

    fn bundle(&self) -> Result<Vec<u8>, Error> {
        let mut writer = BundleWriter::new(BundleWriter::HIP_ALIGNMENT);
        writer.push(HOST_ID.as_bytes(), Vec::new());
        for (image, bytes) in &self.images {
            let target = image.target.as_deref().unwrap_or_default();
            // `hipv4` stands for a code object of version 4 or later, whose ABI version is 2 or more.
            let is_recent = elf_sections::Header::parse(bytes).is_ok_and(|it| it.abi_version >= 2);
            let new_id = || {
                format!("{}-amdgcn-amd-amdhsa--{target}", if is_recent { "hipv4" } else { "hip" })
            };
            writer.push(image.label.clone().unwrap_or_else(new_id).into_bytes(), bytes.as_slice());
        }
        let plain = writer.finish()?;
        if self.compresses {
            return Ok(compress_bundle(plain, &mut Encoder::new())?.to_vec());
        }
        let plain = plain.to_vec();
        if offload_bundle::Bundle::parse(&plain)?
            .entries()
            .any(|it| it.id().is_host() && it.raw().offset.get() > MAX_TABLE_SIZE)
        {
            return Err(Error::unsupported(
                "too many images: the HIP runtime reads only 4096 bytes of a bundle's table",
            ));
        }
        Ok(plain)
    }

    fn fatbin(&self) -> Result<Vec<u8>, Error> {
        let mut writer = FatbinWriter::new();
        for (image, bytes) in &self.images {
            let pushed =
                writer.push(bytes.as_slice(), self.compresses.then_some(Compression::Zstd));
            pushed.map_err(|error| Error::from(error).at(&image.place))?;
        }
        Ok(writer.finish(&mut Encoder::new())?.to_vec())
    }

    fn archive(&self) -> Result<Vec<u8>, Error> {
        if self.compresses {
            return Err(Error::unsupported("Intel's archives have no compression"));
        }
        let mut writer = zebin::ArchiveWriter::default();
        for (image, bytes) in &self.images {
            let name = image.label.as_deref().unwrap_or_default().as_bytes();
            match image.format {
                Format::Spirv => writer.add(name, &wrap_spirv(bytes)?)?,
                _ => writer.add(name, bytes)?,
            }
        }
        Ok(writer.finish())
    }

    fn verify(&self, container: &[u8]) -> Result<(), Error> {
        let (mut expected, mut buffer) = (self.images.iter(), Buffer::new());
        for unit in Walk::bytes("the container", container) {
            for code in
                unit.map_err(Error::read_back)?.load(&mut buffer).map_err(Error::read_back)?
            {
                let is_same = |bytes: &[u8]| {
                    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes) == code.bytes()
                };
                if !expected.next().is_some_and(|(_, bytes)| is_same(bytes)) {
                    return Err(Error::read_back(format_args!(
                        "image {} differs",
                        code.image().id
                    )));
                }
            }
        }
        expected.next().map_or(Ok(()), |_| Err(Error::read_back("an image is missing")))
    }
}

/// The OpenCL object that holds nothing but this IR.
fn wrap_spirv(data: &[u8]) -> Result<Vec<u8>, Error> {
    let (kind, machine) = (FileType(0xff02), Machine::NONE);
    let identity = Identity { os_abi: 0, abi_version: 0, kind, machine, flags: 0 };
    let kind = SectionType(patchtoken::Part::SPIRV.0);
    let header = SectionHeader::new(kind, SectionFlags::empty(), 8);
    Ok(compose(Class::Elf64, identity, &[NewSection { name: b"SPIRV Object", header, data }])?)
}

fn is_packable(image: &Image) -> bool {
    match image.vendor {
        Some(Vendor::Amd) => {
            image.target.is_some()
                && matches!(image.format, Format::Hsaco | Format::Bitcode | Format::Spirv)
        }
        Some(Vendor::Nvidia) => matches!(image.format, Format::Cubin | Format::Ptx),
        Some(Vendor::Intel) => matches!(image.format, Format::Zebin | Format::Patchtoken),
        _ => false,
    }
}

/// Whether two images are different vendors', or a runtime would only ever take one of them.
fn conflict(one: &Image, other: &Image) -> bool {
    let ids = [one, other].map(|image| TargetId::parse(image.target.as_deref()?).ok());
    match ids {
        [Some(one), Some(other)] => one.matches(&other),
        _ if one.vendor != other.vendor => true,
        _ if one.vendor == Some(Vendor::Intel) => one.label == other.label,
        _ => (one.format, &one.target) == (other.format, &other.target),
    }
}

fn describe(image: &Image) -> String {
    format!(
        "{} ({} for {})",
        image.place,
        image.format,
        image.target.as_deref().unwrap_or("no target")
    )
}
