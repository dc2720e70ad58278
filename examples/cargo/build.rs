fn main() {
    kernels_mk::build();
}
