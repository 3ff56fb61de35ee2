#include "result/quantity.h"

#include <math.h>

struct listing {
	struct arena *arena;
	const struct result *result;
	const char *region;
	struct quantities list;
};

static void add(struct listing *listing, struct quantity quantity, const struct spread *spread)
{
	quantity.region = listing->region;
	if (listing->result->runs && spread && spread->stats.n) {
		quantity.runs = spread->stats;
		quantity.value = spread->stats.mean;
	}
	*ARENA_PUSH(listing->arena, listing->list.items, listing->list.count) = quantity;
}

static void add_resource(struct listing *listing, const char *name, double value,
                         const struct spread *spread)
{
	add(listing, (struct quantity){MEASURE_RESOURCE, name, "", .value = value}, spread);
}

static void add_figures(struct listing *listing, const struct figures *figures,
                        const struct spread *elapsed)
{
	const struct result *result = listing->result;

	for (size_t i = 0; i < result->column_count; i++) {
		const struct column *column = &result->columns[i];
		const struct count *count = &figures->counts[i];

		if (!column->unasked)
			add(listing,
			    (struct quantity){MEASURE_EVENT, column->name, column->unit,
			                      .column = column, .status = count->status,
			                      .value = (double)count->value},
			    count->spread);
	}
	for (size_t i = 0; i < result->metric_count; i++) {
		const struct metric *metric = &result->metrics[i];
		const struct derived *derived = &figures->metrics[i];

		add(listing,
		    (struct quantity){MEASURE_METRIC, metric->name, metric->unit,
		                      .status = derived->status, .value = derived->value},
		    derived->spread);
	}
	add_resource(listing, TIME_QUANTITY, figures->elapsed_s, elapsed);
}

struct quantities quantities_of(struct arena *arena, const struct result *result)
{
	struct listing listing = {.arena = arena, .result = result};

	add_figures(&listing, &result->total, result->elapsed);
	add_resource(&listing, MEMORY_QUANTITY, result->usage ? result->usage->peak_kib : NAN,
	             result->peak_kib);
	for (size_t i = 0; i < result->region_count; i++) {
		listing.region = result->regions[i].name;
		add_figures(&listing, &result->regions[i].figures, result->regions[i].elapsed);
	}
	return listing.list;
}

double quantity_variance(const struct quantity *quantity)
{
	const double stddev = stats_stddev(&quantity->runs);

	return stddev * stddev / (double)quantity->runs.n;
}
