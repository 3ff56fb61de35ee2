/*
 * Prints --help and the shell completion scripts. The scripts run pcount to list the events and
 * groups of the machine that they are used on.
 */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "cli/options.h"

void print_help(struct arena *arena, const struct dialect *dialect)
{
	puts(dialect->usage);
	for (size_t i = 0; i < dialect->row_count; i++) {
		const struct option_row *row = &dialect->rows[i];
		const struct strings words = option_spellings(arena, row);
		const char *usage = arena_format(arena, "%s%s%s", strings_join(arena, &words, ", "),
		                                 option_needs_argument(row) ? " " : "",
		                                 row->argument ? row->argument : "");

		if (row->heading)
			printf("\n%s:\n", row->heading);
		if (row->value != VALUE_REFUSED)
			printf("  %-28s %s\n", usage, row->help);
	}
	puts(dialect->epilogue);
}

#define NAMES_IN_JSON "--json 2>/dev/null | grep -o '\"name\": *\"[^\"]*' | sed 's/.*\"//'"

/* How each shell completes each kind of argument. Other kinds are not completed. */
static const struct completer {
	const char *argument, *bash, *zsh;
} completers[] = {
	{"EVENTS", "_pcount_names --list", "{_pcount_names --list}"},
	{"GROUPS", "_pcount_names --list-groups", "{_pcount_names --list-groups}"},
	{"FILE", "compopt -o default 2>/dev/null", "_files"},
	{"[EVENT=]FILE", "compopt -o default 2>/dev/null", "_files"},
	{"FILE...", "compopt -o default 2>/dev/null", "_files"},
	{"DIR", "compopt -o dirnames 2>/dev/null", "_files -/"},
	{"SHELL", "COMPREPLY=($(compgen -W 'bash zsh' -- \"$word\"))", "(bash zsh)"},
};

static struct completer completer_for(const struct option_row *row)
{
	for (size_t i = 0; i < LENGTH(completers); i++)
		if (!strcmp(completers[i].argument, row->argument))
			return completers[i];
	return (struct completer){row->argument, ":", " "};
}

static void print_bash(struct arena *arena)
{
	struct strings all = {0}, with_argument = {0};

	puts("_pcount_names() {\n"
	     "\tlocal names=$(\"${COMP_WORDS[0]}\" \"$1\" " NAMES_IN_JSON ")\n"
	     "\tCOMPREPLY=($(compgen -P \"${word%\"${word##*,}\"}\" -W '$names' -- "
	     "\"${word##*,}\"))\n"
	     "}\n\n"
	     "_pcount() {\n"
	     "\tlocal word=${COMP_WORDS[COMP_CWORD]} i\n"
	     "\tCOMPREPLY=()\n"
	     "\tcase ${COMP_WORDS[COMP_CWORD - 1]} in");
	for (size_t i = 0; i < own_dialect.row_count; i++) {
		const struct option_row *row = &own_dialect.rows[i];
		const struct strings words = option_spellings(arena, row);
		const char *pattern = strings_join(arena, &words, " | ");

		strings_add(arena, &all, strings_join(arena, &words, " "));
		if (option_needs_argument(row)) {
			strings_add(arena, &with_argument, pattern);
			printf("\t%s) %s; return ;;\n", pattern, completer_for(row).bash);
		}
	}
	printf("\tesac\n"
	       "\tfor ((i = 1; i < COMP_CWORD; i++)); do\n"
	       "\t\tcase ${COMP_WORDS[i]} in\n"
	       "\t\t%s | : | =) ((i++)) ;;\n"
	       "\t\t-*) ;;\n"
	       "\t\t*) compopt -o default 2>/dev/null; return ;;\n"
	       "\t\tesac\n"
	       "\tdone\n"
	       "\tcase $word in\n"
	       "\t-*) COMPREPLY=($(compgen -W '%s' -- \"$word\")) ;;\n"
	       "\t*) COMPREPLY=($(compgen -c -- \"$word\")); compopt -o filenames 2>/dev/null ;;\n"
	       "\tesac\n"
	       "}\n\n"
	       "complete -F _pcount pcount\n",
	       strings_join(arena, &with_argument, " | "), strings_join(arena, &all, " "));
}

static const char *zsh_escaped(struct arena *arena, const char *text)
{
	char *const escaped = ARENA_NEW(arena, char, 2 * strlen(text) + 1);

	for (char *end = escaped; *text; text++) {
		if (strchr("[]:", *text))
			*end++ = '\\';
		*end++ = *text;
	}
	return escaped;
}

static void print_zsh(struct arena *arena)
{
	puts("#compdef pcount\n\n"
	     "_pcount_names() {\n"
	     "\tcompset -P '*,'\n"
	     "\tcompadd -q -S , -- $($words[1] $1 " NAMES_IN_JSON ")\n"
	     "}\n\n"
	     "_arguments -S \\");
	for (size_t i = 0; i < own_dialect.row_count; i++) {
		const struct option_row *row = &own_dialect.rows[i];
		const struct strings words = option_spellings(arena, row);

		for (size_t j = 0; j < words.count; j++) {
			printf("\t\"*%s[%s]", words.items[j], zsh_escaped(arena, row->help));
			if (option_needs_argument(row))
				printf(":%s:%s", zsh_escaped(arena, row->argument),
				       completer_for(row).zsh);
			puts("\" \\");
		}
	}
	puts("\t'(-)1:command:_command_names -e' '*::arguments:_files'");
}

int print_completion(struct arena *arena, const char *shell)
{
	if (!strcmp(shell, "bash"))
		print_bash(arena);
	else if (!strcmp(shell, "zsh"))
		print_zsh(arena);
	else
		return FAIL(EINVAL, "--completion: the shell must be bash or zsh, not '%s'", shell);
	return 0;
}
