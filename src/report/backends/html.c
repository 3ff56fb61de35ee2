/* The back end for the page. Plots are drawn here as SVG, so they show and print with no script. */
#include <ctype.h>

#include "base/embedded.h"
#include "base/version.h"
#include "report/style.h"

/* A drawing is a square of this size, which the style sheet stretches. Labels are outside it. */
enum { SIZE = 2000 };
/* In degrees. With this angle, the colours of any number of curves stay apart. */
enum { HUE_STEP = 137 };

static const char *const colour_classes[] = {"", " bold", " red", " green", " warning"};

const char *escape_html(struct arena *arena, const char *text)
{
	return escape_with(arena, text ?: "", "&<>\"",
	                   (const char *[]){"&amp;", "&lt;", "&gt;", "&quot;"});
}

static double fraction_of(const struct axis *axis, double value)
{
	return (value - axis->low) / (axis->high - axis->low);
}

/* Clamps the position to well outside the picture, which keeps the number in range. */
static long position_on(const struct axis *axis, double value)
{
	return lround(SIZE * fmin(fmax(fraction_of(axis, value), -1), 2));
}

static long x_of(const struct plot *plot, double value)
{
	return position_on(&plot->x, value);
}

static long x_of_time(const struct plot *plot, double seconds)
{
	return x_of(plot, seconds / plot->seconds_per_x);
}

static double percent_of_time(const struct plot *plot, double seconds)
{
	return 100 * fraction_of(&plot->x, seconds / plot->seconds_per_x);
}

static long y_of(const struct plot *plot, double value)
{
	return SIZE - position_on(&plot->y, value);
}

static void print_ticks(struct printer *p, const struct axis *axis, const char *name,
                        const char *side)
{
	static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
	const double first = ceil(axis->low / axis->tick - 1e-9);
	size_t prefix = 0;
	double scale = 1;

	for (; MAX(-axis->low, axis->high) >= 2000 * scale && prefix + 1 < LENGTH(prefixes);
	     prefix++)
		scale *= 1000;
	if (axis->labels.count)
		fprintf(p->out, "<div class=\"%s named\" style=\"--gap:%.3f\">", name,
		        axis->tick / (axis->high - axis->low));
	else
		fprintf(p->out, "<div class=%s>", name);
	for (int i = 0; i < 12; i++) {
		const double value = (first + i) * axis->tick + 0.0;

		if (!(fraction_of(axis, value) <= 1 + 1e-9))
			break;
		fprintf(p->out, "<i style=\"%s:%.2f%%\"><b>", side, 100 * fraction_of(axis, value));
		if (axis->labels.count)
			fputs(escape_html(p->arena,
			                  last_folder_and_file(axis->labels.items[(size_t)value])),
			      p->out);
		else
			fprintf(p->out, "%.8g%s", value / scale,
			        value == 0 ? "" : prefixes[prefix]);
		fputs("</b></i>", p->out);
	}
	fputs("</div>", p->out);
}

/* Leaves the drawing open. */
static void begin_figure(struct printer *p, const struct plot *plot)
{
	const char *title = escape_html(p->arena, plot->title);

	fprintf(p->out, "<figure><figcaption>%s <span>%s</span></figcaption><div class=plot>",
	        title, escape_html(p->arena, plot->y_unit));
	print_ticks(p, &plot->y, "y", "bottom");
	print_ticks(p, &plot->x, "x", "left");
	for (size_t i = 0; plot->phases.slice_count > 1 && i < plot->phases.slice_count; i++)
		fprintf(p->out, "<b class=number style=\"left:%.2f%%\">%zu</b>",
		        percent_of_time(plot, plot->phases.slices[i].start_s), i + 1);
	fprintf(p->out,
	        "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=none role=img aria-label=\"%s\">",
	        SIZE, SIZE, title);
}

/* The mean as a staircase, broken where nothing was counted. */
static void print_mean(struct printer *p, const struct plot *plot)
{
	bool joined = false;

	fputs("<path class=mean d=\"", p->out);
	for (const struct plot_step *step = plot->steps; step < plot->steps + plot->step_count;
	     step++) {
		if (isfinite(step->cell.mean)) {
			if (joined)
				fputc('V', p->out);
			else
				fprintf(p->out, "M%ld ", x_of_time(plot, step->start_s));
			fprintf(p->out, "%ldH%ld", y_of(plot, step->cell.mean),
			        x_of_time(plot, step->end_s));
		}
		joined = isfinite(step->cell.mean);
	}
	fputs("\"/>", p->out);
}

/* A box for each step that stands for several intervals, from their least to their greatest. */
static void print_range(struct printer *p, const struct plot *plot)
{
	fputs("<path class=range d=\"", p->out);
	for (const struct plot_step *step = plot->steps; step < plot->steps + plot->step_count;
	     step++) {
		const long left = x_of_time(plot, step->start_s);

		if (step->cell.max > step->cell.min)
			fprintf(p->out, "M%ld %ldH%ldV%ldH%ldz", left, y_of(plot, step->cell.max),
			        x_of_time(plot, step->end_s), y_of(plot, step->cell.min), left);
	}
	fputs("\"/>", p->out);
}

/* For the script that shows values on hover: "end mean min max" for each step. */
static void print_values(struct printer *p, const struct plot *plot)
{
	fputs("<g data-steps=\"", p->out);
	for (const struct plot_step *step = plot->steps; step < plot->steps + plot->step_count;
	     step++) {
		fprintf(p->out, "%s%.7g", step == plot->steps ? "" : ",", step->end_s);
		if (isfinite(step->cell.mean))
			fprintf(p->out, " %.4g", step->cell.mean);
		if (step->cell.max > step->cell.min)
			fprintf(p->out, " %.4g %.4g", step->cell.min, step->cell.max);
	}
	fputs("\"/>", p->out);
}

static void print_timeline(struct printer *p, const struct plot *plot)
{
	print_range(p, plot);
	print_mean(p, plot);
	for (size_t i = 1; i < plot->phases.slice_count; i++)
		fprintf(p->out, "<path class=phase d=\"M%ld 0V%d\"/>",
		        x_of_time(plot, plot->phases.slices[i].start_s), SIZE);
	print_values(p, plot);
}

static void print_bar(struct printer *p, const struct plot *plot, const struct plot_bar *bar)
{
	/* A bar has a least height, so that one interval among a million still shows. */
	const long top = MIN(y_of(plot, bar->height), SIZE - SIZE / 80);

	fprintf(p->out, "<path class=bar d=\"M%ld %dV%ldH%ldV%dz\"><title>%s</title></path>",
	        x_of(plot, bar->low), SIZE, top, x_of(plot, bar->high), SIZE,
	        escape_html(p->arena, bar->label));
}

/* Prints spans as elements and not as a drawing, so that their labels are not stretched. */
static void print_spans(struct printer *p, const struct plot *plot)
{
	enum { HUES = 360 };

	fprintf(p->out, "<figure class=spans><div class=plot style=\"--lines:%zu\">",
	        plot->line_count);
	print_ticks(p, &plot->x, "x", "left");
	for (const struct plot_span *span = plot->spans; span < plot->spans + plot->span_count;
	     span++)
		fprintf(p->out,
		        "\n<span style=\"left:%.3f%%;width:%.3f%%;--at:%zu;--hue:%u\" "
		        "title=\"%s\">%s</span>",
		        percent_of_time(plot, span->start_s),
		        percent_of_time(plot, span->end_s - span->start_s), span->line,
		        (unsigned)(name_hash(span->family) % HUES),
		        escape_html(p->arena, span->detail), escape_html(p->arena, span->label));
	fprintf(p->out, "</div><p>%s</p></figure>\n", plot->x_label);
}

/* A dot is a line of no length with round ends, which stays round when the drawing is stretched. */
static void print_curve(struct printer *p, const struct plot *plot, size_t index)
{
	const struct plot_curve *curve = &plot->curves[index];
	const struct plot_dot *const end = curve->dots + curve->dot_count;

	fprintf(p->out, "<g class=curve style=\"--hue:%zu\"><path d=\"", index * HUE_STEP);
	for (const struct plot_dot *dot = curve->dots; dot < end; dot++)
		fprintf(p->out, "%c%ld %ld", dot == curve->dots ? 'M' : 'L', x_of(plot, dot->x),
		        y_of(plot, dot->y));
	for (const struct plot_dot *dot = curve->dots; dot < end; dot++)
		fprintf(p->out, "M%ld %ldV%ld", x_of(plot, dot->x),
		        MIN(y_of(plot, dot->y - dot->reach), SIZE),
		        y_of(plot, dot->y + dot->reach));
	fputs("\"/>", p->out);
	for (const struct plot_dot *dot = curve->dots; dot < end; dot++)
		fprintf(p->out, "<path class=dot d=\"M%ld %ldh0\"><title>%s</title></path>",
		        x_of(plot, dot->x), y_of(plot, dot->y), escape_html(p->arena, dot->label));
	fputs("</g>", p->out);
}

/* Names the curves, which all plots of a block share. */
static void print_legend(struct printer *p, const struct plot *plot)
{
	if (plot->curve_count < 2)
		return;
	fputs("<p class=key>", p->out);
	for (size_t i = 0; i < plot->curve_count; i++)
		fprintf(p->out, "<span class=curve style=\"--hue:%zu\">%s</span>\n", i * HUE_STEP,
		        escape_html(p->arena, plot->curves[i].label));
	fputs("</p>\n", p->out);
}

static void print_plots(struct printer *p, const struct block *block)
{
	if (block->plots->span_count) {
		print_spans(p, block->plots);
		return;
	}
	print_legend(p, block->plots);
	fprintf(p->out, "<div class=%s>\n",
	        block->plots->step_count || block->plots->curve_count ? "timelines" : "histograms");
	for (const struct plot *plot = block->plots; plot < block->plots + block->plot_count;
	     plot++) {
		begin_figure(p, plot);
		if (plot->step_count)
			print_timeline(p, plot);
		for (size_t i = 0; i < plot->bar_count; i++)
			print_bar(p, plot, &plot->bars[i]);
		for (size_t i = 0; i < plot->curve_count; i++)
			print_curve(p, plot, i);
		fprintf(p->out, "</svg></div><p>%s</p></figure>\n",
		        escape_html(p->arena, plot->x_label));
	}
	fputs("</div>\n", p->out);
}

static void print_cell(struct printer *p, const struct table_column *column,
                       const struct table_cell *cell, bool is_heading)
{
	const bool is_text = column->content != NUMBERS;

	if (!column->is_filled)
		return;
	fputs(is_heading ? "<th" : "<td", p->out);
	if (is_text || (cell->colour && !is_heading))
		fprintf(p->out, " class=\"%s%s\"", is_text ? "text" : "number",
		        is_heading ? "" : colour_classes[cell->colour]);
	if (cell->depth)
		fprintf(p->out, " style=\"--depth:%u\"", cell->depth);
	if (cell->in_full)
		fprintf(p->out, " title=\"%s\"", escape_html(p->arena, cell->in_full));
	fprintf(p->out, ">%s",
	        escape_html(p->arena, is_text || is_heading
	                                      ? cell->text
	                                      : group_digits(p->arena, cell->text ?: "")));
	if (column->content == BARS && !is_heading)
		fprintf(p->out, "<div class=share><i style=\"left:%.1f%%;width:%.1f%%\"></i></div>",
		        100 * cell->bar_start, 100 * cell->bar_length);
}

static void print_table(struct printer *p, const struct table *table)
{
	fputs("<div class=scroll><table>", p->out);
	for (size_t row = 0; row < table->row_count; row++) {
		fputs("\n<tr>", p->out);
		for (size_t i = 0; i < table->column_count; i++)
			print_cell(p, &table->columns[i], &table->rows[row].cells[i], !row);
	}
	fputs("\n</table></div>\n", p->out);
	if (*table_marks_explained(table))
		fprintf(p->out, "<p class=key>%s</p>\n", table_marks_explained(table));
}

static void print_fact(struct printer *p, enum block_kind kind, const struct fact *fact)
{
	const char *label = escape_html(p->arena, fact->label),
		   *text = escape_html(p->arena, fact->text);

	if (kind == BLOCK_FACTS)
		fprintf(p->out, "<dt>%s<dd>%s\n", label, text);
	else if (kind == BLOCK_MESSAGES && !fact->label)
		fprintf(p->out, "<p class=\"lead%s\">%s</p>\n", colour_classes[fact->colour], text);
	else if (kind == BLOCK_MESSAGES)
		fprintf(p->out, "<p class=\"note%s\">%c%s: %s</p>\n",
		        fact->colour == COLOUR_WARNING ? "" : colour_classes[fact->colour],
		        toupper((unsigned char)*label), label + 1, text);
	else
		fprintf(p->out, "<p class=key>%s</p>\n", text);
}

static void print_block(struct printer *p, struct document *document, const struct block *block)
{
	if (block->title)
		fprintf(p->out, "<h2>%s</h2>\n", escape_html(p->arena, block->title));
	if (block->kind == BLOCK_FACTS)
		fputs("<dl>\n", p->out);
	for (size_t i = 0; i < block->fact_count; i++)
		print_fact(p, block->kind, &block->facts[i]);
	if (block->kind == BLOCK_FACTS)
		fputs("</dl>\n", p->out);
	else if (block->kind == BLOCK_TABLE)
		print_table(p, &block->table);
	else if (block->kind == BLOCK_PLOTS)
		print_plots(p, block);
	else if (block->kind == BLOCK_FLAME_GRAPHS)
		print_flame_graphs(p, document);
}

void html_print(struct printer *p, section *const *sections)
{
	const struct style style = {DETAIL_EXTRA, .keeps_digits = true, .unicode = true};
	struct document *document = document_make(p, style, sections);
	const char *title = escape_html(p->arena, document_title(document));

	fprintf(p->out,
	        "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
	        "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
	        "<title>pcount: %s</title>\n<style>\n%s</style>\n"
	        "<header><p>Performance counters</p><h1>%s</h1></header>\n",
	        title, embedded_text(embedded_page, "page.css"), title);
	for (size_t i = 0; i < document->block_count; i++)
		if (!block_is_empty(document->blocks[i]))
			print_block(p, document, document->blocks[i]);
	fprintf(p->out,
	        "<footer>pcount " PCOUNT_VERSION "</footer>\n<script>\n%s%s</script>\n</html>\n",
	        embedded_text(embedded_page, "page.js"),
	        p->result->profile ? embedded_text(embedded_page, "flames.js") : "");
}
