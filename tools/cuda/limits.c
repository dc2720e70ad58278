#include "cuda/limits.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

enum { CHIP_REGISTERS = 65536, CHIP_PARTITIONS = 4, CHIP_WARP = 32, CHIP_BLOCK_THREADS = 1024 };
enum { CHIP_OLD_BLOCK_SHARED = 48 * 1024 };
/* Driver branches are numbered in steps of at least this. */
enum { DRIVER_BRANCH_STEP = 5 };

/* From the toolkit's cuda_occupancy.h and the programming guide's table of capabilities. */
const struct chip chips[] = {
	{50, 2048, 32, 64, 0, "GTX 750"},
	{52, 2048, 32, 96, 0, "GTX 9xx, M40"},
	{53, 2048, 32, 64, 0, "Jetson Nano"},
	{60, 2048, 32, 64, 0, "P100"},
	{61, 2048, 32, 96, 0, "GTX 10xx, P40"},
	{62, 2048, 32, 64, 0, "Jetson TX2"},
	{70, 2048, 32, 96, 0, "V100"},
	{72, 2048, 32, 96, 0, "Jetson Xavier"},
	{75, 1024, 16, 64, 0, "T4, RTX 20xx"},
	{80, 2048, 32, 164, 0, "A100, A30"},
	{86, 1536, 16, 100, 0, "A10, RTX 30xx"},
	{87, 1536, 16, 164, 0, "Jetson Orin"},
	{88, 1536, 16, 100, 0, ""},
	{89, 1536, 24, 100, 0, "L4, L40, RTX 40xx"},
	{90, 2048, 32, 228, 64, "H100, H200"},
	{100, 2048, 32, 228, 64, "B200"},
	{101, 1536, 24, 228, 24, ""}, /* called sm_110 from CUDA 13 on */
	{103, 2048, 32, 228, 32, "B300"},
	{107, 1024, 16, 228, 16, "Rubin"},
	{110, 1536, 24, 228, 24, "Jetson Thor"},
	{120, 1536, 24, 100, 24, "RTX 50xx"},
	{121, 1536, 24, 100, 24, "DGX Spark"},
	{0},
};

static const struct cuda_release {
	int version, isa, driver, newest_gpu; /* a driver of 0 is not known */
} cuda_releases[] = {
	{11000, 70, 450, 80},  {11010, 71, 455, 86},  {11020, 72, 460, 86},  {11030, 73, 465, 86},
	{11040, 74, 470, 87},  {11050, 75, 495, 87},  {11060, 76, 510, 87},  {11070, 77, 515, 87},
	{11080, 78, 520, 90},  {12000, 80, 525, 90},  {12010, 81, 530, 90},  {12020, 82, 535, 90},
	{12030, 83, 545, 90},  {12040, 84, 550, 90},  {12050, 85, 555, 90},  {12060, 85, 560, 90},
	{12070, 86, 565, 90},  {12080, 87, 570, 120}, {12090, 88, 575, 121}, {13000, 90, 580, 121},
	{13010, 91, 590, 121}, {13020, 92, 595, 121}, {13030, 93, 610, 121}, {13040, 94, 615, 121},
	{13050, 95, 0, 121},
};

const struct chip *chip_find(int number)
{
	for (const struct chip *chip = chips; chip->number; chip++)
		if (chip->number == number)
			return chip;
	return NULL;
}

static long chip_round_up(long value, long unit)
{
	return (value + unit - 1) / unit * unit;
}

static void chip_limit(struct occupancy *occupancy, const char *limiter, long supply, long demand)
{
	if (demand > 0 && supply / demand < occupancy->blocks) {
		occupancy->blocks = (int)(supply / demand);
		occupancy->limiter = limiter;
	}
}

/* A launch is checked as if the warps were spread evenly over four partitions, even on 6.0. */
static bool chip_fits_registers(const struct chip *chip, long warp_registers, int warps)
{
	long block_registers =
		chip->number == 53 || chip->number == 62 ? CHIP_REGISTERS / 2 : CHIP_REGISTERS;

	return warp_registers * chip_round_up(warps, CHIP_PARTITIONS) <= block_registers;
}

struct occupancy chip_occupancy(const struct chip *chip, struct demand demand)
{
	int warps = (int)chip_round_up(demand.threads, CHIP_WARP) / CHIP_WARP;
	long warp_registers = chip_round_up(demand.registers * CHIP_WARP, 256);
	long partitions = chip->number == 60 ? 2 : CHIP_PARTITIONS;
	bool reserves = chip->number >= 80;
	struct occupancy occupancy = {.threads = demand.threads,
	                              .max_warps = chip->threads / CHIP_WARP,
	                              .limiter = "warps"};

	if (demand.threads > 0 && demand.threads <= CHIP_BLOCK_THREADS)
		occupancy.blocks = occupancy.max_warps / warps;
	chip_limit(&occupancy, "blocks", chip->blocks, 1);
	/* A warp's registers lie in one partition of the SM. */
	if (warp_registers)
		chip_limit(&occupancy, "registers",
		           CHIP_REGISTERS / partitions / warp_registers * partitions, warps);
	if (!chip_fits_registers(chip, warp_registers, warps))
		chip_limit(&occupancy, "registers", 0, 1);
	/* Before 7.0, a block cannot opt in to more. */
	if (chip->number < 70 && demand.shared > CHIP_OLD_BLOCK_SHARED)
		chip_limit(&occupancy, "shared", 0, 1);
	chip_limit(&occupancy, "shared", chip->shared_kb * 1024L,
	           chip_round_up(demand.shared + (reserves ? 1024 : 0), reserves ? 128 : 256));
	if (chip->barriers)
		chip_limit(&occupancy, "barriers", chip->barriers, demand.barriers);
	chip_limit(&occupancy, "tensor memory", 128, demand.virtual_resources);
	occupancy.warps = occupancy.blocks * warps;
	return occupancy;
}

int occupancy_percent(struct occupancy occupancy)
{
	return (100 * occupancy.warps + occupancy.max_warps / 2) / occupancy.max_warps;
}

/* NVIDIA promises no binary compatibility to or from the Tegra chips. */
static bool chip_stands_alone(int number)
{
	return number == 53 || number == 62 || number == 72 || number == 87 || number == 88 ||
	       number == 101;
}

bool code_runs_on(struct arch code, int gpu)
{
	if (code.number == gpu)
		return true;
	if (code.number > gpu || code.suffix == 'a')
		return false;
	if (!code.real && !code.suffix)
		return true;
	return code.number / 10 == gpu / 10 && !chip_stands_alone(code.number) &&
	       !chip_stands_alone(gpu);
}

int cuda_version_parse(const char *text)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return 0;
	long major = strtol(text, &end, 10);
	long minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
	return major < 100 && minor >= 0 && minor < 100 ? (int)(major * 1000 + minor * 10) : 0;
}

char *cuda_version_name(int version)
{
	return format("%d.%d", version / 1000, version % 1000 / 10);
}

int cuda_for_isa(int isa)
{
	for (size_t i = 0; i < COUNT_OF(cuda_releases); i++)
		if (cuda_releases[i].isa >= isa)
			return cuda_releases[i].version;
	/* Since 13.0 the two have moved in step. */
	return (isa / 10 + 4) * 1000 + isa % 10 * 10;
}

int cuda_for_gpu(int gpu)
{
	/* These chips came after one with a higher number. */
	if (gpu == 107)
		return 13040;
	if (gpu == 103)
		return 12090;
	if (gpu == 88 || gpu == 110)
		return 13000;
	for (size_t i = 0; i < COUNT_OF(cuda_releases) && gpu >= 80; i++)
		if (cuda_releases[i].newest_gpu >= gpu)
			return cuda_releases[i].version;
	return 0;
}

int last_cuda_for_gpu(int gpu)
{
	return gpu < 50 ? 11040 : gpu < 75 ? 13000 : 0;
}

struct driver driver_from_version(int version)
{
	int newest = cuda_releases[COUNT_OF(cuda_releases) - 1].version;

	return (struct driver){.version = version, .past_tables = version / 1000 > newest / 1000};
}

struct driver driver_from_release(int release)
{
	struct driver driver = {0};

	for (size_t i = 0; i < COUNT_OF(cuda_releases) && cuda_releases[i].driver; i++) {
		if (cuda_releases[i].driver > release)
			return (struct driver){.version = driver.version};
		driver.version = cuda_releases[i].version;
		driver.past_tables = release >= cuda_releases[i].driver + DRIVER_BRANCH_STEP;
	}
	return driver;
}

int driver_release_for_cuda(int version)
{
	for (size_t i = 0; i < COUNT_OF(cuda_releases); i++)
		if (cuda_releases[i].version == version)
			return cuda_releases[i].driver;
	return 0;
}
