/* Builds the runtime's program into pcount. */
	.section .rodata.runtime_image, "a"
	.globl runtime_image, runtime_image_end
	.hidden runtime_image, runtime_image_end
runtime_image:
	.incbin RUNTIME_IMAGE
runtime_image_end:
	.section .note.GNU-stack, "", @progbits
