/* The files of tools/assets, which kmk writes out. The assembler puts them into the program. */
#ifndef KMK_BASE_ASSET_H
#define KMK_BASE_ASSET_H

/*
 * Declares `name` as the text of tools/assets/FILE, which is found through -I. The symbol is not
 * local, as LTO may part it from its users. text_filled() fills in a template.
 */
#define ASSET(name, file)                                                                          \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n"          \
	        ".incbin \"assets/" file "\"\n.byte 0\n.popsection\n");                            \
	extern const char name[] /* NOLINT(bugprone-macro-parentheses) */

#endif
