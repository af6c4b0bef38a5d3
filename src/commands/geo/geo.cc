#include <algorithm>
#include <cmath>
#include <deque>
#include <string>
#include <vector>

#include "../families.h"
#include "../sorted_set/access.h"
#include "../sorted_set/member_list.h"
#include "flywheel/engine/command_table.h"
#include "query.h"

namespace flywheel {
namespace geo {
namespace {

// With four decimals, and as text in RESP3 too.
void reply_distance(Reply& reply, double distance) {
  std::string text = std::to_string(std::llrint(distance * 10'000));
  if (text.size() < 5) text.insert(0, 5 - text.size(), '0');
  reply.bulk(text.insert(text.size() - 4, 1, '.'));
}

void reply_point(Reply& reply, Point point) {
  reply.array(2);
  reply.real(point.longitude);
  reply.real(point.latitude);
}

void replicate_as_zadd(Call& call, Arguments options, std::span<const ScoredMember> members) {
  std::vector<std::string_view> command = {"ZADD", call.arg(1)};
  command.insert(command.end(), options.begin(), options.end());
  std::deque<NumberText> scores;
  for (const ScoredMember& member : members) {
    command.push_back(scores.emplace_back(member.score));
    command.push_back(member.name);
  }
  call.replicate(command);
}

Status geoadd(Call& call) {
  AddOptions options;
  OptionReader reader(call, 2);
  while (true) {
    if (reader.take("NX")) {
      options.only_new = true;
    } else if (reader.take("XX")) {
      options.only_existing = true;
    } else if (reader.take("CH")) {
      options.counts_changed = true;
    } else {
      break;
    }
  }
  if (reader.done() || reader.remaining() % 3 != 0 || (options.only_new && options.only_existing))
    return errors::kSyntax;
  const Arguments option_words = call.args().subspan(2, reader.position() - 2);

  std::vector<ScoredMember> members(reader.remaining() / 3);
  for (ScoredMember& member : members) {
    member.score = score_of(FW_TRY(read_point(reader)));
    member.name = reader.next();
  }
  const bool changed = FW_TRY(add_members(call, options, members));
  if (changed && call.db().replicating()) replicate_as_zadd(call, option_words, members);
  return Status::ok();
}

Status geodist(Call& call) {
  if (call.size() > 5) return errors::kSyntax;
  const double metres_per_unit = FW_TRY(to_metres_per_unit(call.size() == 5 ? call.arg(4) : "m"));
  const SortedSetView set = FW_TRY(read_sorted_set(call, call.key(1)));
  const std::optional<double> from = set.score_of(call.arg(2));
  const std::optional<double> to = set.score_of(call.arg(3));
  if (from && to) {
    reply_distance(call.reply(), metres_between(point_of(*from), point_of(*to)) / metres_per_unit);
  } else {
    call.reply().null();
  }
  return Status::ok();
}

Status geopos(Call& call) {
  const SortedSetView set = FW_TRY(read_sorted_set(call, call.key(1)));
  call.reply().array(call.size() - 2);
  for (const std::string_view name : call.args().subspan(2)) {
    if (const std::optional<double> score = set.score_of(name)) {
      reply_point(call.reply(), point_of(*score));
    } else {
      call.reply().null_array();
    }
  }
  return Status::ok();
}

Status geohash(Call& call) {
  const SortedSetView set = FW_TRY(read_sorted_set(call, call.key(1)));
  call.reply().array(call.size() - 2);
  for (const std::string_view name : call.args().subspan(2)) {
    if (const std::optional<double> score = set.score_of(name)) {
      call.reply().bulk(bytes_of(geohash_of(point_of(*score))));
    } else {
      call.reply().null();
    }
  }
  return Status::ok();
}

struct Match {
  double metres;
  std::size_t index;  // Among the members found.
};

// Members at equal distances stay in the order in which they were found.
void keep_first(std::vector<Match>& matches, ScoreOrder order, std::size_t count) {
  const auto comes_first = [order](const Match& a, const Match& b) {
    return a.metres == b.metres ? a.index < b.index : (a.metres < b.metres) == (order == ScoreOrder::kAscending);
  };
  const auto end = matches.begin() + static_cast<std::ptrdiff_t>(std::min(count, matches.size()));
  std::nth_element(matches.begin(), end, matches.end(), comes_first);
  matches.erase(end, matches.end());
  std::sort(matches.begin(), matches.end(), comes_first);
}

void reply_match(Reply& reply, const Query& query, ScoredMember member, double metres) {
  const int details = int{query.with_distance} + int{query.with_score} + int{query.with_point};
  if (details > 0) reply.array(1 + details);
  reply.bulk(member.name);
  if (query.with_distance) reply_distance(reply, metres / query.metres_per_unit);
  if (query.with_score) reply.integer(static_cast<std::int64_t>(member.score));
  if (query.with_point) reply_point(reply, point_of(member.score));
}

Status run_search(Call& call, Syntax syntax) {
  const SortedSetView set = FW_TRY(read_sorted_set(call, call.key(syntax.source_index())));
  const Query query = FW_TRY(read_query(call, syntax, set));
  MemberList found;
  std::vector<Match> matches;
  search_area(set, query.area, query.takes_any ? query.count : set.size(), [&](ScoredMember member, double metres) {
    matches.push_back({metres, found.size()});
    found.add(member);
  });
  if (query.order) keep_first(matches, *query.order, query.count);

  if (query.destination_index == 0) {
    call.reply().array(matches.size());
    for (const Match& match : matches) {
      reply_match(call.reply(), query, found.members()[match.index], match.metres);
    }
    return Status::ok();
  }
  MemberList stored;
  for (const Match& match : matches) {
    const ScoredMember member = found.members()[match.index];
    stored.add({member.name, query.stores_distance ? match.metres / query.metres_per_unit : member.score});
  }
  const std::string_view event = syntax.centre == Syntax::Centre::kOptions ? "geosearchstore" : "georadiusstore";
  store_members(call, call.key(query.destination_index), stored.sorted(), event);
  return Status::ok();
}

template <Syntax::Centre kCentre, bool kMayStore>
Status search(Call& call) {
  return run_search(call, {.centre = kCentre, .may_store = kMayStore});
}

constexpr KeySpec kRead = key_at(1, kRO | kAccess);

constexpr CommandSpec kCommands[] = {
    {.name = "geoadd",
     .arity = -5,
     .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRW | kUpdate)},
     .member = -1,
     .syntax = "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]",
     .summary = "Puts places into a sorted set, with their positions as scores.",
     .run = geoadd},
    {.name = "geodist",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {kRead},
     .member = 2,
     .syntax = "key member member [M | KM | FT | MI]",
     .summary = "Measures how far apart two places are.",
     .run = geodist},
    {.name = "geopos",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {kRead},
     .member = 2,
     .syntax = "key [member ...]",
     .summary = "Reads the longitude and latitude of places.",
     .run = geopos},
    {.name = "geohash",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {kRead},
     .member = 2,
     .syntax = "key [member ...]",
     .summary = "Spells the positions of places as geohashes.",
     .run = geohash},
    {.name = "geosearch",
     .arity = -7,
     .flags = kReadOnly,
     .keys = {kRead},
     .syntax =
         "key <FROMMEMBER member | FROMLONLAT longitude latitude> <BYRADIUS radius unit | BYBOX width height unit> "
         "[ASC | DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]",
     .summary = "Finds the places in a circle or a box.",
     .run = search<Syntax::Centre::kOptions, false>},
    {.name = "geosearchstore",
     .arity = -8,
     .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kOW | kUpdate), key_at(2, kRO | kAccess)},
     .syntax = "destination source <FROMMEMBER member | FROMLONLAT longitude latitude> "
               "<BYRADIUS radius unit | BYBOX width height unit> [ASC | DESC] [COUNT count [ANY]] [STOREDIST]",
     .summary = "Copies what GEOSEARCH would find into another key.",
     .run = search<Syntax::Centre::kOptions, true>},
    {.name = "georadius",
     .arity = -6,
     .flags = kWrite | kDenyOom,
     .keys = {kRead, key_after("STORE", 6, kOW | kUpdate), key_after("STOREDIST", 6, kOW | kUpdate)},
     .syntax = "key longitude latitude radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC | DESC] "
               "[STORE key | STOREDIST key]",
     .summary = "Finds, or stores, the places around a position.",
     .run = search<Syntax::Centre::kPoint, true>},
    {.name = "georadius_ro",
     .arity = -6,
     .flags = kReadOnly,
     .keys = {kRead},
     .syntax = "key longitude latitude radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC | DESC]",
     .summary = "Finds the places around a position.",
     .run = search<Syntax::Centre::kPoint, false>},
    {.name = "georadiusbymember",
     .arity = -5,
     .flags = kWrite | kDenyOom,
     .keys = {kRead, key_after("STORE", 5, kOW | kUpdate), key_after("STOREDIST", 5, kOW | kUpdate)},
     .member = 2,
     .syntax = "key member radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC | DESC] "
               "[STORE key | STOREDIST key]",
     .summary = "Finds, or stores, the places around one of them.",
     .run = search<Syntax::Centre::kMember, true>},
    {.name = "georadiusbymember_ro",
     .arity = -5,
     .flags = kReadOnly,
     .keys = {kRead},
     .member = 2,
     .syntax = "key member radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC | DESC]",
     .summary = "Finds the places around one of them.",
     .run = search<Syntax::Centre::kMember, false>},
};

}  // namespace
}  // namespace geo

void add_geo_commands(CommandTable& table) { table.add("geo", geo::kCommands); }

}  // namespace flywheel
