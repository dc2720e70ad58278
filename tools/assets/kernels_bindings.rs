// Written by kernels.mk. Use it with include! inside a module of its own.

#[allow(unused_imports)]
pub use self::{kernels_generated::*, kernels_runtime::*};

#[rustfmt::skip]
#[allow(clippy::all, clippy::pedantic, unreachable_pub)]
mod kernels_images {
    // @IMAGES@
}

#[allow(dead_code, unsafe_code, unreachable_pub, clippy::pedantic)]
mod kernels_runtime {
    use super::kernels_images as images;
    use std::ffi::{c_char, c_int, c_void, CStr};
    use std::marker::PhantomData;
    use std::ptr::{null, null_mut};
    use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
    use std::sync::{Mutex, OnceLock, PoisonError};

    macro_rules! bits {
        ($($(#[$doc:meta])* $name:ident($bits:ty);)*) => {$(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default)]
            #[repr(transparent)]
            pub struct $name(pub $bits);
        )*};
    }

    bits! {
        /// The bits of a `__half`.
        F16(u16);
        /// The bits of a `__nv_bfloat16`.
        Bf16(u16);
        /// The bits of a `__nv_fp8_e4m3`.
        F8E4M3(u8);
        /// The bits of a `__nv_fp8_e5m2`.
        F8E5M2(u8);
    }

    /// A `CUtensorMap`.
    #[derive(Clone, Copy, Debug, Default)]
    #[repr(C, align(64))]
    pub struct TensorMap(pub [u64; 16]);

    macro_rules! pointers {
        ($($(#[$doc:meta])* $name:ident;)*) => {$(
            $(#[$doc])*
            #[repr(transparent)]
            pub struct $name<T>(u64, PhantomData<fn() -> T>);

            impl<T> $name<T> {
                /// From a `CUdeviceptr`.
                pub const fn new(address: u64) -> Self {
                    Self(address, PhantomData)
                }

                /// The null pointer.
                pub const fn null() -> Self {
                    Self::new(0)
                }

                /// As a `CUdeviceptr`.
                pub const fn address(self) -> u64 {
                    self.0
                }

                /// The same address, with another type.
                pub const fn cast<U>(self) -> $name<U> {
                    $name::new(self.0)
                }
            }

            impl<T> Copy for $name<T> {}

            impl<T> Clone for $name<T> {
                fn clone(&self) -> Self {
                    *self
                }
            }

            impl<T> std::fmt::Debug for $name<T> {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    write!(f, "{:#x}", self.0)
                }
            }
        )*};
    }

    pointers! {
        /// Device memory that a kernel only reads: a `const T *`.
        Ptr;
        /// Device memory that a kernel may write: a `T *`.
        PtrMut;
    }

    impl<T> From<PtrMut<T>> for Ptr<T> {
        fn from(pointer: PtrMut<T>) -> Self {
            Self::new(pointer.0)
        }
    }

    /// The size of a grid, block or cluster: a `u32`, or a tuple of two or three. A 0 means 1.
    #[derive(Clone, Copy, Debug)]
    pub struct Size([u32; 3]);

    impl From<u32> for Size {
        fn from(x: u32) -> Self {
            (x, 1, 1).into()
        }
    }

    impl From<(u32, u32)> for Size {
        fn from((x, y): (u32, u32)) -> Self {
            (x, y, 1).into()
        }
    }

    impl From<(u32, u32, u32)> for Size {
        fn from((x, y, z): (u32, u32, u32)) -> Self {
            Self([x.max(1), y.max(1), z.max(1)])
        }
    }

    /// How to launch.
    #[derive(Clone, Copy, Debug)]
    pub struct Launch {
        grid: Size,
        block: Size,
        cluster: Option<Size>,
        shared: u32,
        cooperative: bool,
        stream: usize,
    }

    impl Launch {
        /// On the default stream, with no dynamic shared memory.
        pub fn new(grid: impl Into<Size>, block: impl Into<Size>) -> Self {
            Self {
                grid: grid.into(),
                block: block.into(),
                cluster: None,
                shared: 0,
                cooperative: false,
                stream: 0,
            }
        }

        /// On that `CUstream`.
        pub fn stream<T>(self, stream: *mut T) -> Self {
            let stream = stream as usize;
            Self { stream, ..self }
        }

        /// With that many bytes of dynamic shared memory.
        pub fn shared(self, shared: u32) -> Self {
            Self { shared, ..self }
        }

        /// In clusters of that many blocks.
        pub fn cluster(self, size: impl Into<Size>) -> Self {
            let cluster = Some(size.into());
            Self { cluster, ..self }
        }

        /// So that the whole grid can synchronise.
        pub fn cooperative(mut self) -> Self {
            self.cooperative = true;
            self
        }
    }

    /// Why a launch failed. Its text names the kernel.
    #[derive(Clone, Debug)]
    pub struct Error {
        /// A `CUresult`.
        pub status: i32,
        message: String,
    }

    impl std::fmt::Display for Error {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str(&self.message)
        }
    }

    impl std::error::Error for Error {}

    // From cuda.h and dlfcn.h.
    const NO_DEVICE: c_int = 100;
    const NO_BINARY_FOR_GPU: c_int = 209;
    const NOT_FOUND: c_int = 500;
    const NOT_SUPPORTED: c_int = 801;
    const DEVICE_MAJOR: c_int = 75;
    const DEVICE_MINOR: c_int = 76;
    const MAX_THREADS: c_int = 0;
    const MAX_DYNAMIC_SHARED: c_int = 8;
    const LARGE_CLUSTERS: c_int = 14;
    const LAUNCH_COOPERATIVE: u32 = 2;
    const LAUNCH_CLUSTER: u32 = 4;
    const PORTABLE_CLUSTER: u32 = 8;
    const RTLD_NOW: c_int = 2;

    /// A context, stream, library or kernel of the driver's.
    type Handle = usize;

    /// Its kind, its value, and the rest of the union that holds the value.
    #[repr(C, align(8))]
    struct Attribute([u32; 2], [u32; 3], [u32; 13]);

    #[repr(C)]
    struct Config {
        grid: [u32; 3],
        block: [u32; 3],
        shared: u32,
        stream: Handle,
        attributes: *const Attribute,
        attribute_count: u32,
    }

    unsafe extern "C" {
        fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
        fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    }

    macro_rules! driver {
        ($($name:ident($($parameter:ty),*);)*) => {
            #[allow(non_snake_case)]
            struct Driver {
                $($name: unsafe extern "C" fn($($parameter),*) -> c_int,)*
            }

            impl Driver {
                /// None if the library lacks a function.
                fn bind(library: *mut c_void) -> Option<Self> {
                    // SAFETY: each function has the type that cuda.h gives it.
                    Some(Self {$($name: unsafe {
                        std::mem::transmute::<
                            *mut c_void,
                            Option<unsafe extern "C" fn($($parameter),*) -> c_int>,
                        >(dlsym(library, concat!(stringify!($name), "\0").as_ptr().cast()))
                    }?,)*})
                }
            }
        };
    }

    driver! {
        cuInit(u32);
        cuGetErrorString(c_int, &mut *const c_char);
        cuDeviceGetAttribute(&mut c_int, c_int, c_int);
        cuCtxGetDevice(&mut c_int);
        cuStreamGetCtx(Handle, &mut Handle);
        cuDevicePrimaryCtxRetain(&mut Handle, c_int);
        cuCtxSetCurrent(Handle);
        cuLibraryLoadData(&mut Handle, *const u8, usize, usize, u32, usize, usize, u32);
        cuLibraryGetKernel(&mut Handle, Handle, *const u8);
        cuKernelGetAttribute(&mut c_int, c_int, Handle, c_int);
        cuKernelSetAttribute(c_int, u32, Handle, c_int);
        cuLaunchKernelEx(&Config, Handle, *const *const c_void, *mut c_void);
    }

    static DRIVER: OnceLock<Driver> = OnceLock::new();
    /// The images that are loaded, by file name. Its lock also guards all that a kernel changes.
    static LIBRARIES: Mutex<Vec<(&str, Handle)>> = Mutex::new(Vec::new());

    /// A kernel on one GPU. Its limits only rise.
    struct Loaded {
        device: c_int,
        handle: Handle,
        shared: AtomicU32,
        large_clusters: AtomicBool,
        next: OnceLock<Box<Loaded>>,
    }

    pub(super) struct Kernel {
        image: &'static str,
        name: &'static str,
        /// Ends in a NUL.
        symbol: &'static str,
        loaded: OnceLock<Box<Loaded>>,
    }

    impl Kernel {
        pub(super) const fn new(
            image: &'static str,
            name: &'static str,
            symbol: &'static str,
        ) -> Self {
            Self {
                image,
                name,
                symbol,
                loaded: OnceLock::new(),
            }
        }

        #[cold]
        fn error(&self, status: c_int, reason: &str) -> Error {
            let message = format!("{}.{}: {reason}", self.image, self.name);
            Error { status, message }
        }

        /// Turns a status of the driver's into an error, with its own words for it.
        fn check(&self, driver: &Driver, status: c_int, what: &str) -> Result<(), Error> {
            let mut text = null();
            // SAFETY: the driver gives a static string, or none.
            if status == 0 {
                Ok(())
            } else if unsafe { (driver.cuGetErrorString)(status, &mut text) } == 0 {
                let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
                Err(self.error(status, &format!("{what}: {text}")))
            } else {
                Err(self.error(status, what))
            }
        }

        fn open(&self) -> Result<&'static Driver, Error> {
            if let Some(driver) = DRIVER.get() {
                return Ok(driver);
            }
            // SAFETY: the name ends in a NUL, and cuInit has no precondition.
            let library =
                unsafe { dlopen(concat!("libcuda.so.1", "\0").as_ptr().cast(), RTLD_NOW) };
            if library.is_null() {
                return Err(self.error(NO_DEVICE, "there is no NVIDIA driver"));
            }
            let Some(driver) = Driver::bind(library) else {
                let reason = "the driver is older than CUDA 12.0; update it";
                return Err(self.error(NOT_SUPPORTED, reason));
            };
            let status = unsafe { (driver.cuInit)(0) };
            self.check(&driver, status, "the driver did not start")?;
            Ok(DRIVER.get_or_init(|| driver))
        }

        /// A thread without a context gets its stream's, or else the first GPU's.
        fn device(&self, driver: &Driver, stream: Handle) -> Result<c_int, Error> {
            let (mut device, mut context, what) = (0, 0, "this thread has no GPU");
            // SAFETY: the caller of the launch vouches for the stream.
            unsafe {
                if (driver.cuCtxGetDevice)(&mut device) == 0 {
                    return Ok(device);
                }
                if stream == 0 || (driver.cuStreamGetCtx)(stream, &mut context) != 0 {
                    let status = (driver.cuDevicePrimaryCtxRetain)(&mut context, 0);
                    self.check(driver, status, what)?;
                }
                self.check(driver, (driver.cuCtxSetCurrent)(context), what)?;
                self.check(driver, (driver.cuCtxGetDevice)(&mut device), what)?;
            }
            Ok(device)
        }

        /// The cell that holds it for that GPU, or the empty one at the end of the chain.
        fn cell(&self, device: c_int) -> &OnceLock<Box<Loaded>> {
            let mut cell = &self.loaded;
            while let Some(other) = cell.get().filter(|loaded| loaded.device != device) {
                cell = &other.next;
            }
            cell
        }

        fn no_image(&self, gpu: c_int) -> Error {
            let reason = match images::skipped(self.image) {
                Some(why) => format!("its source was skipped: {why}"),
                None => format!("no image runs on this GPU; build with {gpu} in ARCH"),
            };
            self.error(NO_BINARY_FOR_GPU, &reason)
        }

        fn load(
            &self,
            driver: &Driver,
            libraries: &mut Vec<(&str, Handle)>,
            device: c_int,
        ) -> Result<Loaded, Error> {
            let (mut major, mut minor, mut shared, mut library, mut handle) = (0, 0, 0, 0, 0);
            // SAFETY: the image is static, and the symbol ends in a NUL.
            unsafe {
                (driver.cuDeviceGetAttribute)(&mut major, DEVICE_MAJOR, device);
                (driver.cuDeviceGetAttribute)(&mut minor, DEVICE_MINOR, device);
                let image = images::find(self.image, major, minor)
                    .ok_or_else(|| self.no_image(major * 10 + minor))?;
                let what = &format!("{} did not load", image.file);
                if let Some(known) = libraries.iter().find(|known| known.0 == image.file) {
                    library = known.1;
                } else {
                    let code = image.bytes().as_ptr();
                    let status = (driver.cuLibraryLoadData)(&mut library, code, 0, 0, 0, 0, 0, 0);
                    self.check(driver, status, what)?;
                    libraries.push((image.file, library));
                }
                let mut status =
                    (driver.cuLibraryGetKernel)(&mut handle, library, self.symbol.as_ptr());
                if status == 0 {
                    let attribute = driver.cuKernelGetAttribute;
                    status = attribute(&mut shared, MAX_DYNAMIC_SHARED, handle, device);
                }
                if status == NOT_FOUND {
                    let (file, archs) = (image.file, image.archs);
                    let reason = format!("{file}, which is for {archs}, lacks this kernel");
                    return Err(self.error(status, &reason));
                }
                self.check(driver, status, what)?;
            }
            Ok(Loaded {
                device,
                handle,
                shared: AtomicU32::new(shared as u32),
                large_clusters: AtomicBool::new(false),
                next: OnceLock::new(),
            })
        }

        /// Loads the kernel for this thread's GPU, and opts in to what this launch needs.
        #[cold]
        fn prepare(&self, at: &Launch, large_cluster: bool) -> Result<(&Driver, &Loaded), Error> {
            let mut libraries = LIBRARIES.lock().unwrap_or_else(PoisonError::into_inner);
            let mut ours = images::IMAGES.iter().filter(|i| i.name == self.image);
            if ours.all(|image| image.skipped.is_some()) {
                return Err(self.no_image(0));
            }
            let driver = self.open()?;
            let device = self.device(driver, at.stream)?;
            let loaded = match self.cell(device).get() {
                Some(loaded) => loaded,
                None => {
                    let loaded = self.load(driver, &mut libraries, device)?;
                    self.cell(device).get_or_init(|| Box::new(loaded))
                }
            };
            // SAFETY: the handle is the driver's own.
            let set = |attribute, value| unsafe {
                (driver.cuKernelSetAttribute)(attribute, value, loaded.handle, device)
            };
            if at.shared > loaded.shared.load(Ordering::Acquire) {
                let what = format!(
                    "this GPU cannot give it {} bytes of shared memory",
                    at.shared
                );
                self.check(driver, set(MAX_DYNAMIC_SHARED, at.shared), &what)?;
                loaded.shared.store(at.shared, Ordering::Release);
            }
            // If the GPU has no such clusters, the launch says so.
            if large_cluster && !loaded.large_clusters.load(Ordering::Acquire) {
                set(LARGE_CLUSTERS, 1);
                loaded.large_clusters.store(true, Ordering::Release);
            }
            Ok((driver, loaded))
        }

        fn ready(&self, at: &Launch, large_cluster: bool) -> Option<(&Driver, &Loaded)> {
            let (driver, mut device) = (DRIVER.get()?, 0);
            // SAFETY: it only writes the number.
            let status = unsafe { (driver.cuCtxGetDevice)(&mut device) };
            let loaded = self.cell(device).get()?;
            (status == 0
                && at.shared <= loaded.shared.load(Ordering::Acquire)
                && (!large_cluster || loaded.large_clusters.load(Ordering::Acquire)))
            .then_some((driver, loaded))
        }

        #[cold]
        fn refusal(driver: &Driver, loaded: &Loaded, at: &Launch) -> String {
            let ([x, y, z], [gx, gy, gz], mut most) = (at.block.0, at.grid.0, 0);
            // SAFETY: the handle is the driver's own.
            unsafe {
                (driver.cuKernelGetAttribute)(&mut most, MAX_THREADS, loaded.handle, loaded.device);
            }
            if most > 0 && x.saturating_mul(y).saturating_mul(z) > most as u32 {
                format!("a block of {x} x {y} x {z} exceeds its limit of {most} threads")
            } else {
                format!("{gx} x {gy} x {gz} blocks of {x} x {y} x {z} did not launch")
            }
        }

        /// Each of the arguments must point to a value of its parameter's type.
        pub(super) unsafe fn launch(
            &self,
            at: &Launch,
            arguments: &[*const c_void],
        ) -> Result<(), Error> {
            let [x, y, z] = at.cluster.map_or([1; 3], |size| size.0);
            let large_cluster = x.saturating_mul(y).saturating_mul(z) > PORTABLE_CLUSTER;
            let (driver, loaded) = match self.ready(at, large_cluster) {
                Some(ready) => ready,
                None => self.prepare(at, large_cluster)?,
            };
            let attributes = [
                Attribute([LAUNCH_CLUSTER, 0], [x, y, z], [0; 13]),
                Attribute([LAUNCH_COOPERATIVE, 0], [1, 0, 0], [0; 13]),
            ];
            let config = Config {
                grid: at.grid.0,
                block: at.block.0,
                shared: at.shared,
                stream: at.stream,
                attributes: attributes[usize::from(at.cluster.is_none())..].as_ptr(),
                attribute_count: u32::from(at.cluster.is_some()) + u32::from(at.cooperative),
            };
            let launch = driver.cuLaunchKernelEx;
            // SAFETY: as this function asks.
            match unsafe { launch(&config, loaded.handle, arguments.as_ptr(), null_mut()) } {
                0 => Ok(()),
                status => self.check(driver, status, &Self::refusal(driver, loaded, at)),
            }
        }
    }

    pub(super) fn kernels_argument<T>(value: &T) -> *const c_void {
        std::ptr::from_ref(value).cast()
    }

    /// Sets a bit-field, which starts that many bits into the struct.
    pub(super) fn kernels_set_bits<T>(whole: &mut T, start: usize, bits: usize, value: u128) {
        assert!(start + bits <= 8 * std::mem::size_of::<T>());
        for i in 0..bits {
            let (index, shift) = ((start + i) / 8, (start + i) % 8);
            // SAFETY: the byte lies within the struct, in a field that is an array of bytes.
            let byte = unsafe { &mut *std::ptr::from_mut(whole).cast::<u8>().add(index) };
            *byte = (*byte & !(1 << shift)) | (u8::from((value >> i) & 1 == 1) << shift);
        }
    }
}

#[rustfmt::skip]
#[allow(dead_code, missing_docs, missing_debug_implementations, nonstandard_style, unsafe_code)]
#[allow(unreachable_pub, unused_imports, unused_macros, clippy::all, clippy::pedantic)]
mod kernels_generated {
    use super::kernels_runtime::*;
    use std::ffi::c_void;

    /// Checks the layout against the device's, and makes the default all zeros.
    macro_rules! layout {
        ($name:ident, $size:expr $(, $field:ident at $offset:expr)*) => {
            const _: () = assert!(
                ::std::mem::size_of::<$name>() == $size
                $(&& ::std::mem::offset_of!($name, $field) == $offset)*
            );

            impl Default for $name {
                fn default() -> Self {
                    // SAFETY: each field is a number, a bool or an address, or is made of those.
                    unsafe { ::std::mem::zeroed() }
                }
            }
        };
    }

    // @ITEMS@
}
