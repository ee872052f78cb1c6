#include "observe/phrases.hpp"

#include <algorithm>
#include <map>

#include "profile/label.hpp"
#include "profile/sites.hpp"
#include "profile/words.hpp"

namespace copse::observe {

profile::Key key_of(const Snapshot& snapshot) {
  return {.op = profile::name(snapshot.call.kind.op, snapshot.call.kind.form),
          .communicator = snapshot.communicator(),
          .site = profile::locate(snapshot.call.site)};
}

profile::Key key_of(const ThreadCall& call) {
  return {.op = profile::op_of(call.call.function), .site = profile::locate(call.call.site)};
}

std::string describe_site(const void* site) {
  return profile::describe_place(profile::Symbols().look_up(profile::Locator().key_of(site)));
}

std::string describe(CallKind kind, const coll::Group* group) {
  std::string op = profile::name(kind.op, kind.form);
  if (!traits(kind.op).rooted) return op;
  const bool is_member = group != nullptr && kind.root >= 0 && kind.root < group->size();
  const int job_rank = is_member ? group->members()[kind.root] : kind.root;
  return fmt::format("{} with root {}{}", op, kind.root,
                     job_rank != kind.root ? fmt::format(" (rank {} of the job)", job_rank) : "");
}

std::string describe(const Snapshot& snapshot) {
  const bool is_named = !snapshot.given_name.empty() || snapshot.context;
  return fmt::format(
      "{} on {} at {}", describe(snapshot.call.kind, snapshot.group.get()),
      is_named ? profile::printable(snapshot.communicator()) : "an unknown communicator",
      describe_site(snapshot.call.site));
}

std::string list_by_words(std::string_view prefix, const std::vector<Statement>& statements) {
  constexpr std::size_t most_groups = 6;
  struct Group {
    const Statement* first;
    std::vector<int> ranks;
  };
  std::vector<Group> groups;
  std::map<std::string_view, std::size_t> positions;
  for (const Statement& statement : statements) {
    const auto [position, is_new] = positions.try_emplace(statement.words, groups.size());
    if (is_new) groups.push_back({&statement, {}});
    groups[position->second].ranks.push_back(statement.rank);
  }
  std::ranges::stable_sort(groups, {}, [](const Group& group) { return group.ranks.size(); });
  std::string text;
  std::vector<int> rest;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const auto& [first, ranks] = groups[i];
    if (i >= most_groups) {
      rest.insert(rest.end(), ranks.begin(), ranks.end());
      continue;
    }
    const bool shows_host = ranks.size() == 1 && !first->host.empty();
    text += fmt::format("\n  {}{}{}: {}", prefix, profile::describe_ranks(ranks),
                        shows_host ? " on " + first->host : "", first->words);
  }
  if (!rest.empty()) text += fmt::format("\n  {}also {}", prefix, profile::describe_ranks(rest));
  return text;
}

}  // namespace copse::observe
