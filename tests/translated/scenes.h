/* A program that plays the scene that its first argument names, and prints what it sees. */
#pragma once

#include <err.h>
#include <stdio.h>
#include <string.h>

#define MUST(condition) ((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))

struct scene {
	const char *name;
	void (*play)(void);
};

/* The list ends with a scene that has no name. */
static inline int play_scene(const struct scene *scenes, const char *name)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (; name && scenes->name; scenes++) {
		if (!strcmp(scenes->name, name)) {
			scenes->play();
			return 0;
		}
	}
	errx(2, "no such scene");
}
