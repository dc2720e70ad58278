mod kernels {
    include!(concat!(env!("KERNELS_DIR"), "/kernels.rs"));
}

fn main() {
    for image in kernels::IMAGES {
        match image.skipped {
            Some(why) => println!("{}: skipped: {why}", image.file),
            None => println!("{}: {} bytes", image.file, image.bytes().len()),
        }
    }
    for (major, minor) in [(8, 6), (9, 0)] {
        let best = kernels::find("gemv_q8_0", major, minor);
        println!("gemv_q8_0 on {major}.{minor}: {best:?}");
    }
}
