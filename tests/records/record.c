#include "records/record.h"

#include <string.h>

#include "support/settings.h"

#define RECORD_ADDRESS(op) &op##_record,
const record *const records[] = {EVERY_RECORD(RECORD_ADDRESS)};
const int record_count = LENGTH(records);

const record *find_record(const char *op) {
  for (int i = 0; i < record_count; i++) {
    if (strcmp(records[i]->op, op) == 0) return records[i];
  }
  return NULL;
}

int kind_count(const record *r) {
  int count = 1;
  while (r->kinds[count]) count++;
  return count;
}

sample make_sample(const record *r, int64_t number, sample_options options) {
  /* A prime number of turns, so that no kind keeps meeting the same ones. */
  static const int32_t budgets[][2] = {
      {1, 100},        {100, 4000},   {4000, 60000},   {1, 100},          {60000, 400000},
      {100, 4000},     {4000, 60000}, {1, 100},        {100, 4000},       {4000, 60000},
      {60000, 400000}, {1, 100},      {100, 4000},     {400000, 3000000}, {4000, 60000},
      {100, 4000},     {1, 100},      {60000, 400000}, {100, 4000},       {4000, 60000},
      {1, 100},        {100, 4000},   {4000, 60000}};
  static const disorder disorders[] = {TIDY, TIDY, PADDED_OR_SHIFTED, ANY_STRIDES, ANY_STRIDES};
  const int kind = (int)(number % kind_count(r));
  sample s = {r, r->kinds[kind], number, new_call(r->op), {.state = scramble(settings.seed)}};
  for (const char *letter = r->op; *letter; letter++)
    s.draw.state = scramble(s.draw.state + *letter);
  s.draw.state = scramble(s.draw.state + (uint64_t)number);
  const int32_t *range = budgets[(number / kind_count(r) + 2 * kind) % LENGTH(budgets)];
  s.draw.budget = draw_extent(&s.draw, range[0], range[1]);
  if (options.size == AMPLE) s.draw.budget = draw_extent(&s.draw, 150000, 1000000);
  if (options.size == LARGE) s.draw.budget = draw_between(&s.draw, 4500000, 9000000);
  const int64_t most_elements = smaller(options.most_elements, settings.most_elements);
  if (s.draw.budget > most_elements)
    s.draw.budget = draw_extent(&s.draw, most_elements / 4 + 1, most_elements);
  s.draw.disorder = DRAW_FROM(&s.draw, disorders);
  s.draw.allows_bad_indices = options.allows_bad_indices;
  s.draw.variant = options.variant;
  r->sample(&s.draw, kind, &s.call);
  r->reference(&s.call);
  return s;
}

sample parse_sample(const char *op, const char *text, int64_t number) {
  return (sample){find_record(op), text, number, parse_call(op, text), {0}};
}
