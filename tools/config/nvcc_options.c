#include "config/nvcc_options.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "config/link_options.h"

#define CHOOSES_OUTPUT                                                                             \
	"kernels.mk chooses what is written and where; remove it (V=1 shows each command)"

/*
 * From the help of CUDA 12.0 to 13.5, with the options that those releases take and do not list.
 * tests/slow/nvcc-options.bats compares it with what each nvcc does.
 */
static const struct nvcc_option nvcc_options[] = {
	{"-D --define-macro", TAKES_LIST, MEANS_DEFINE, NULL},
	{"-U --undefine-macro", TAKES_LIST, MEANS_UNDEFINE, NULL},
	{"-I --include-path", TAKES_LIST, MEANS_FOLDER, NULL},
	{"-isystem --system-include", TAKES_LIST, MEANS_SYSTEM_FOLDER, NULL},
	{"-include --pre-include", TAKES_LIST, MEANS_INCLUDE, NULL},
	{"-optf --options-file", TAKES_LIST, MEANS_OPTIONS_FILE, NULL},

	{"-Xcompiler --compiler-options", TAKES_LIST, MEANS_FOR_COMPILER, NULL},
	{"-Xlinker --linker-options", TAKES_LIST, MEANS_FOR_LINKER, NULL},
	{"-Xarchive --archive-options", TAKES_LIST, MEANS_FOR_ARCHIVER, NULL},
	{"-Xnvlink --nvlink-options", TAKES_LIST, MEANS_FOR_NVLINK, NULL},
	{"-Xptxas --ptxas-options", TAKES_LIST, MEANS_FOR_STEP, NULL},
	{"-Xfatbin --fatbin-options", TAKES_LIST, MEANS_FOR_STEP, NULL},
	{"-Xcudafe --cudafe-options", TAKES_LIST, MEANS_FOR_STEP, NULL},
	{"-Xcicc --cicc-options", TAKES_LIST, MEANS_FOR_STEP, NULL},
	{"-Xtileiras --tileiras-options", TAKES_LIST, MEANS_FOR_STEP, NULL},
	{"-forward-unknown-to-host-compiler --forward-unknown-to-host-compiler", TAKES_NOTHING,
         MEANS_FORWARD_TO_COMPILER, NULL},
	{"-forward-unknown-to-host-linker --forward-unknown-to-host-linker", TAKES_NOTHING,
         MEANS_FORWARD_TO_LINKER, NULL},
	{"-forward-unknown-opts --forward-unknown-opts", TAKES_NOTHING, MEANS_FORWARD_TO_BOTH,
         NULL},

	{"-l --library", TAKES_LIST, MEANS_LIBRARY, NULL},
	{"-L --library-path", TAKES_LIST, MEANS_LIBRARY_FOLDER, NULL},
	{"-cudart --cudart", TAKES_ONE, MEANS_RUNTIME, "static shared none"},
	{"-cudadevrt --cudadevrt", TAKES_ONE, MEANS_DEVICE_RUNTIME, "static none"},
	{"-arbin --archiver-binary", TAKES_ONE, MEANS_ARCHIVER, NULL},
	{"-pthread", TAKES_NOTHING, MEANS_THREAD_LIBRARY, NULL},

	{"-ccbin --compiler-bindir", TAKES_ONE, MEANS_HOST_COMPILER, NULL},
	{"-target-dir --target-directory", TAKES_ONE, MEANS_TARGET_FOLDER, NULL},
	{"-allow-unsupported-compiler --allow-unsupported-compiler", TAKES_NOTHING, MEANS_ANY_HOST,
         NULL},
	{"-x --x", TAKES_ONE, MEANS_LANGUAGE, "c c++ cu"},
	{"-O --optimize", TAKES_ONE, MEANS_OPTIMIZE, NULL},
	{"-std --std", TAKES_ONE, MEANS_STANDARD, NULL},
	{"-rdc --relocatable-device-code", TAKES_ONE, MEANS_RDC, "true false"},
	{"-dc --device-c", TAKES_NOTHING, MEANS_RDC_ON, NULL},
	{"-dw --device-w", TAKES_NOTHING, MEANS_RDC_OFF, NULL},
	{"-dlto --dlink-time-opt -lto --lto", TAKES_NOTHING, MEANS_LTO, NULL},
	{"-ewp --extensible-whole-program", TAKES_NOTHING, MEANS_EXTENSIBLE, NULL},

	{"-G --device-debug -g --debug -lineinfo --generate-line-info -src-in-ptx --source-in-ptx",
         TAKES_NOTHING, MEANS_PLAIN, NULL},
	{"-sanitize --sanitize", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-fdevice-sanitize --fdevice-sanitize", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-pg --profile", TAKES_NOTHING, MEANS_PROFILE, NULL},
	{"-dopt --dopt", TAKES_ONE, MEANS_DEVICE_OPTIMIZE, NULL},
	{"-t --threads", TAKES_ONE, MEANS_THREADS, NULL},
	{"-split-compile --split-compile", TAKES_ONE, MEANS_THREADS, NULL},
	{"-split-compile-extended --split-compile-extended", TAKES_ONE, MEANS_THREADS, NULL},
	{"-compress-mode --compress-mode", TAKES_ONE, MEANS_COMPRESSION, NULL},
	{"-frandom-seed --frandom-seed", TAKES_ONE, MEANS_SEED, NULL},
	{"-maxrregcount --maxrregcount", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-apply-controls --apply-controls", TAKES_ONE, MEANS_INPUT_FILE, NULL},
	{"-v --verbose -v2 --verbose2", TAKES_NOTHING, MEANS_REPORT, NULL},
	{"-time --time", TAKES_ONE, MEANS_REPORT, NULL},
	{"-fdevice-time-trace --fdevice-time-trace", TAKES_ONE, MEANS_TRACE, NULL},
	{"-Werror --Werror", TAKES_LIST, MEANS_WARNING_KIND, NULL},

	{"-default-stream --default-stream", TAKES_ONE, MEANS_PLAIN, "legacy null per-thread"},
	{"-Ofc --Ofast-compile", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-brief-diag --brief-diagnostics", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-cuda-api-version --cuda-api-version", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-dQ --version-ident", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-ddp --dependency-drive-prefix", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-device-entity-has-hidden-visibility --device-entity-has-hidden-visibility", TAKES_ONE,
         MEANS_PLAIN, NULL},
	{"-device-stack-protector --device-stack-protector", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-diag-error --diag-error", TAKES_LIST, MEANS_PLAIN, NULL},
	{"-diag-suppress --diag-suppress", TAKES_LIST, MEANS_PLAIN, NULL},
	{"-diag-warn --diag-warn", TAKES_LIST, MEANS_PLAIN, NULL},
	{"-dp --drive-prefix", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-e --entries", TAKES_LIST, MEANS_PLAIN, NULL},
	{"-fdevice-time-trace-granularity --fdevice-time-trace-granularity", TAKES_ONE, MEANS_PLAIN,
         NULL},
	{"-fmad --fmad", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-fmax-errors --fmax-errors", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-ftemplate-backtrace-limit --ftemplate-backtrace-limit", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-ftemplate-depth --ftemplate-depth", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-ftz --ftz", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-idp --input-drive-prefix", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-jtd --jump-table-density", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-ldir --libdevice-directory", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-m --machine", TAKES_ONE, MEANS_PLAIN, "64"},
	{"-nvvm-version --nvvm-version", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-opt-info --optimization-info", TAKES_LIST, MEANS_PLAIN, NULL},
	{"-prec-div --prec-div", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-prec-sqrt --prec-sqrt", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-static-global-template-stub --static-global-template-stub", TAKES_ONE, MEANS_PLAIN,
         NULL},
	{"-tile-preview --tile-preview", TAKES_ONE, MEANS_PLAIN, NULL},
	{"-astoolspatch --compile-as-tools-patch -concat --concat -enable-tile --enable-tile "
         "-err-no --display-error-number -no-err-no --no-display-error-number "
         "-expt-extended-lambda --expt-extended-lambda -extended-lambda --extended-lambda "
         "-expt-relaxed-constexpr --expt-relaxed-constexpr "
         "-extra-device-vectorization --extra-device-vectorization "
         "-force-cl-env-setup --force-cl-env-setup -use-local-env --use-local-env "
         "-gen-opt-lto --gen-opt-lto -jobserver --jobserver "
         "-keep-device-functions --keep-device-functions -m64 --m64 --no-align-double "
         "-no-compress --no-compress -noeh --no-exceptions -objtemp --objdir-as-tempdir "
         "-nohdinitlist --no-host-device-initializer-list "
         "-nohdmoveforward --no-host-device-move-forward -reloc-ptx --relocatable-ptx "
         "-res-usage --resource-usage -restrict --restrict -safety-compat --safety-compatibility "
         "-simt-only --simt-only -tile-only --tile-only -use_fast_math --use_fast_math "
         "-skip-ptx-semantics-check --skip-ptx-semantics-check -utf-8 --utf-8 "
         "-w --disable-warnings -Wconversion --Wconversion -Wreorder --Wreorder "
         "-Wdefault-stream-launch --Wdefault-stream-launch "
         "-Wext-lambda-captures-this --Wext-lambda-captures-this "
         "-Wmissing-launch-bounds --Wmissing-launch-bounds "
         "-Wno-deprecated-declarations --Wno-deprecated-declarations "
         "-Wno-deprecated-gpu-targets --Wno-deprecated-gpu-targets "
         "-legacy-launch-seq -limit-fold-fp",
         TAKES_NOTHING, MEANS_PLAIN, NULL},

	{"-arch --gpu-architecture -code --gpu-code -gencode --generate-code --gpu-name --arch",
         TAKES_NOTHING, MEANS_ARCH, NULL},
	{"-o --output-file -odir --output-directory -c --compile -ptx --ptx -cubin --cubin "
         "-fatbin --fatbin -cuda --cuda -optix-ir --optix-ir -ltoir --ltoir -tilebc --tilebc "
         "-tilecubin --tilecubin -tilefatbin --tilefatbin -E --preprocess -dlink --device-link "
         "-lib --lib -shared --shared -link --link -run --run -run-args --run-args "
         "-M --generate-dependencies -MM --generate-nonsystem-dependencies "
         "-MD --generate-dependencies-with-compile "
         "-MMD --generate-nonsystem-dependencies-with-compile -MF --dependency-output "
         "-MP --generate-dependency-targets -MT --dependency-target-name "
         "-keep --keep -keep-dir --keep-dir -save-temps --save-temps -clean --clean-targets "
         "-dryrun --dryrun -fdevice-syntax-only --fdevice-syntax-only "
         "-r --relocatable-link -host-r --host-relocatable-link",
         TAKES_NOTHING, MEANS_REFUSED, CHOOSES_OUTPUT},
	{"-h --help -V --version -code-ls --list-gpu-code -arch-ls --list-gpu-arch", TAKES_NOTHING,
         MEANS_REFUSED, "with it nvcc compiles nothing; remove it, and see make kernels-doctor"},
	{"-nodlink --no-device-link", TAKES_NOTHING, MEANS_REFUSED,
         "the .rdc setting decides on the device link; write .rdc = open for an archive that has "
         "none"},
	{"-hls --host-linker-script -aug-hls --augment-host-linker-script", TAKES_NOTHING,
         MEANS_REFUSED,
         "the host compiler does the link, not nvcc; write the script with nvcc -hls=gen-lcs, and "
         "name it in .ldflags"},
	{"-prune --prune -Xnvprune --nvprune-options", TAKES_NOTHING, MEANS_REFUSED,
         "the host compiler does the link, not nvcc; run nvprune on the archives, and link those"},
	{"-noprof --dont-use-profile", TAKES_NOTHING, MEANS_REFUSED,
         "the toolkit's folders are read from that profile; choose a toolkit with CUDA_HOME"},
	{"-qpp-config --qpp-config", TAKES_NOTHING, MEANS_REFUSED,
         "QNX's compiler is not supported; remove it"},
	{"-stdlib --stdlib", TAKES_NOTHING, MEANS_REFUSED,
         "nvcc ignores it for most host compilers; put -stdlib in CXXFLAGS, which every host "
         "compile and link gets"},
};

static const struct nvcc_option unknown_option = {"", TAKES_NOTHING, MEANS_UNKNOWN, NULL};
static const struct nvcc_option link_input = {"", TAKES_NOTHING, MEANS_LINK_INPUT, NULL};

static const struct nvcc_option *nvcc_option_named(const char *name)
{
	for (size_t i = 0; *name == '-' && i < COUNT_OF(nvcc_options); i++)
		if (strstr(nvcc_options[i].names, name) && one_of(name, nvcc_options[i].names))
			return &nvcc_options[i];
	return NULL;
}

static struct nvcc_match nvcc_matched(const struct nvcc_option *option, const char *name,
                                      const char *value)
{
	if (option->takes != TAKES_NOTHING)
		name = copy_span(option->names, strcspn(option->names, " "));
	return (struct nvcc_match){option, name, value};
}

struct nvcc_match nvcc_option_find(const char *word)
{
	size_t length = strcspn(word, "=");
	const char *name = copy_span(word, length);
	const struct nvcc_option *option = nvcc_option_named(name);

	if (option)
		return nvcc_matched(option, name, word[length] ? word + length + 1 : NULL);
	/* Only these run together with their value. */
	if (*word == '-' && word[1] &&
	    (strchr("DUILlO", word[1]) || (word[1] == 't' && strspn(word + 2, "0123456789"))))
		return nvcc_matched(nvcc_option_named(copy_span(word, 2)), word, word + 2);
	if (is_link_input(word))
		return (struct nvcc_match){&link_input, word, NULL};
	return (struct nvcc_match){&unknown_option, word, NULL};
}
