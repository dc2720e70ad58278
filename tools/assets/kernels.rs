// Written by kernels.mk. Use it with include! inside a module of its own.

// So that every edition finds it.
#[allow(unused_extern_crates)]
extern crate core;

/// A cubin, PTX file or fatbin.
#[allow(dead_code)]
#[derive(Clone, Copy)]
pub struct Image {
    /// As in `gemv`.
    pub name: &'static str,
    /// As in `gemv.sm_89.cubin`.
    pub file: &'static str,
    /// `cubin`, `ptx` or `fatbin`.
    pub kind: &'static str,
    /// As in `sm_89 compute_89`.
    pub archs: &'static str,
    /// Why it has no bytes.
    pub skipped: Option<&'static str>,
    data: &'static [u8],
    has_nul: bool,
}

#[allow(dead_code)]
impl Image {
    /// The file's exact bytes. Their address suits `cuModuleLoadData`: a NUL follows PTX.
    pub const fn bytes(&self) -> &'static [u8] {
        match self.data {
            [bytes @ .., _] if self.has_nul => bytes,
            bytes => bytes,
        }
    }

    /// The text with its NUL, if this is PTX that was built.
    pub const fn ptx(&self) -> Option<&'static self::core::ffi::CStr> {
        let text = if self.has_nul { self.data } else { &[] };
        match self::core::ffi::CStr::from_bytes_with_nul(text) {
            Ok(text) => Some(text),
            Err(_) => None,
        }
    }
}

impl self::core::fmt::Debug for Image {
    fn fmt(&self, f: &mut self::core::fmt::Formatter<'_>) -> self::core::fmt::Result {
        f.write_str(self.file)
    }
}

/// The best image of that name for a compute capability, if any runs on it.
#[allow(dead_code)]
pub fn find(name: &str, major: i32, minor: i32) -> Option<&'static Image> {
    if !(0..1000).contains(&major) || !(0..10).contains(&minor) {
        return None;
    }
    let gpu = major * 10 + minor;
    let offer = OFFERS
        .iter()
        .find(|o| o.1 <= gpu && gpu <= o.2 && o.0.name == name);
    offer.map(|o| o.0)
}

/// The image with that file name, even a skipped one.
#[allow(dead_code)]
pub fn file(file: &str) -> Option<&'static Image> {
    IMAGES.iter().copied().find(|image| image.file == file)
}

/// Why an image of that name was skipped, if one was.
#[allow(dead_code)]
pub fn skipped(name: &str) -> Option<&'static str> {
    IMAGES
        .iter()
        .filter(|image| image.name == name)
        .find_map(|image| image.skipped)
}

#[allow(dead_code)]
#[repr(C, align(64))]
struct Aligned<T>(T);

// @ITEMS@

/// Each PTX file as text, which is empty if the file was skipped.
#[allow(dead_code)]
pub mod ptx {
    // @TEXTS@
}

/// Every image, in order of file name.
#[allow(dead_code)]
pub static IMAGES: &[&Image] = &[
    // @IMAGES@
];

// The GPUs that each image runs on, best image first.
#[allow(dead_code)]
static OFFERS: &[(&Image, i32, i32)] = &[
    // @OFFERS@
];
