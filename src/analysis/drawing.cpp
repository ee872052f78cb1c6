#include "analysis/drawing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/simulation.hpp"
#include "base/units.hpp"

namespace copse::analysis {
namespace {

struct Arrow {
  int round;
  int from;
  int to;
  bool is_folded;
  Run run;  // of the vector; for blocks, only its length means anything
};

// Collects the messages that a schedule sends.
class Arrows final : public Listener {
 public:
  explicit Arrows(const SimulatedJob& job) : job_(job) { simulate(job, {{1, 1}}, this); }

  const std::vector<Arrow>& all() const { return arrows_; }

  void on_message(const RankStep& send, const RankStep& receive) override {
    const Region& from = send.step.from;
    add(send.rank, home_of(send.rank, from), receive, receive.step.reduces_message());
  }

  // A read of another rank's publication is drawn as a message.
  void on_work(const RankStep& own) override {
    const Step& step = own.step;
    const auto add_read = [&](int peer) {
      const std::size_t home = step.kind == Step::Kind::reduce_from ? home_of(own.rank, step.from)
                                                                    : home_of(own.rank, step.into);
      add(peer, home, own, step.kind == Step::Kind::reduce_from);
    };
    if (step.kind == Step::Kind::read || step.kind == Step::Kind::pull) return add_read(step.peer);
    for (const int peer : step.kind == Step::Kind::reduce_from ? step.peers : Ranks()) {
      if (peer != step.peer) add_read(peer);
    }
    if (step.into.buffer == Buffer::scratch && step.from.buffer != Buffer::scratch)
      homes_[{own.rank, step.into.run.offset_bytes}] = step.from.run.offset_bytes;
  }

 private:
  std::size_t home_of(int rank, const Region& region) {
    if (traits(job_.call(rank).op).shape != Shape::vector) return 0;
    return region.buffer == Buffer::scratch ? homes_[{rank, region.run.offset_bytes}]
                                            : region.run.offset_bytes;
  }

  void add(int from, std::size_t home, const RankStep& to, bool is_folded) {
    const Region& into = to.step.into;
    if (into.buffer == Buffer::scratch) homes_[{to.rank, into.run.offset_bytes}] = home;
    arrows_.push_back(
        {to.round, from, to.rank, is_folded, {home, job_.call(to.rank).bytes_of(into)}});
  }

  const SimulatedJob& job_;
  std::vector<Arrow> arrows_;
  // Which part of the vector a rank keeps at a place in its scratch memory.
  std::map<std::pair<int, std::size_t>, std::size_t> homes_;
};

using Children = std::map<int, std::vector<int>>;

Children tree_of(const std::vector<Arrow>& arrows, std::size_t byte, bool points_to_root) {
  Children children;
  for (const auto& [round, from, to, is_folded, run] : arrows) {
    if (byte < run.offset_bytes || byte >= run.offset_bytes + run.bytes) continue;
    children[points_to_root ? to : from].push_back(points_to_root ? from : to);
  }
  return children;
}

// Takes each rank's children out of the map, so that even a plug-in's cycle comes to an end.
void draw_below(Children& tree, int rank, const std::string& margin, std::string& text) {
  const std::vector<int> children = std::exchange(tree[rank], {});
  for (const int& child : children) {
    const bool is_last = &child == &children.back();
    text += fmt::format("{}{} {}\n", margin, is_last ? "`-" : "|-", child);
    draw_below(tree, child, margin + (is_last ? "   " : "|  "), text);
  }
}

namespace svg {

constexpr int max_rounds = 48;
constexpr int left = 64;
constexpr int top = 64;
constexpr int column = 56;
constexpr int row = 26;
// Okabe and Ito's colours, which the colour-blind can tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

int x_of(int round) { return left + column * round; }
int y_of(int rank) { return top + row * rank; }

std::string text(int x, int y, std::string_view anchor, std::string_view words) {
  return fmt::format(R"(<text x="{}" y="{}" text-anchor="{}">{}</text>)"
                     "\n",
                     x, y, anchor, words);
}

std::string grid(const SimulatedJob& job, int rounds) {
  std::string picture = text(left - 12, top - 18, "end", "round");
  for (int round = 0; round < rounds; ++round) {
    picture += text(x_of(round) + column / 2, top - 18, "middle", std::to_string(round));
    if (round % 2 == 1) continue;
    picture += fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="#f3f3f3"/>)"
                           "\n",
                           x_of(round), top - 10, column, row * (job.ranks() - 1) + 20);
  }
  for (int rank = 0; rank < job.ranks(); ++rank) {
    picture += text(left - 12, y_of(rank) + 4, "end", fmt::format("rank {}", rank));
    picture += fmt::format(R"(<path d="M{} {}H{}" stroke="#ccc"/>)"
                           "\n",
                           left, y_of(rank), x_of(rounds));
  }
  return picture;
}

std::string arrow(const Arrow& arrow, std::string_view colour) {
  const int x = x_of(arrow.round + 1) - 6;
  const int y = y_of(arrow.to);
  return fmt::format(
      R"(<g stroke="{}" stroke-width="1.5"><title>{} to {}: {}</title><path d="M{} {}L{} {}"/>)"
      R"(<circle cx="{}" cy="{}" r="3.5" fill="{}"/></g>)"
      "\n",
      colour, arrow.from, arrow.to, rounded_bytes(static_cast<double>(arrow.run.bytes)),
      x_of(arrow.round) + 4, y_of(arrow.from), x, y, x, y, arrow.is_folded ? "white" : colour);
}

}  // namespace svg
}  // namespace

std::string draw_trees(const SimulatedJob& job) {
  const Call& call = job.call(0);
  const Arrows arrows(job);
  const bool points_to_root = call.op == Op::reduce || family(call.op) == Op::gather;
  std::vector<std::pair<std::size_t, Children>> trees{
      {0, tree_of(arrows.all(), 0, points_to_root)}};
  if (traits(call.op).shape == Shape::vector && call.parameters.segment_bytes > 0 &&
      call.segments() > 1) {
    trees.emplace_back(1, tree_of(arrows.all(), call.segment_bytes(), points_to_root));
    if (trees[1].second == trees[0].second) trees.pop_back();
  }
  std::string text;
  for (auto& [segment, tree] : trees) {
    if (trees.size() > 1) text += fmt::format("segment {}\n", segment);
    text += fmt::format("{}\n", call.root);
    draw_below(tree, call.root, "", text);
  }
  return text;
}

std::string draw_rounds_as_svg(const SimulatedJob& job, std::string_view title) {
  using namespace svg;
  const Arrows arrows(job);
  const int all_rounds = arrows.all().empty() ? 0 : arrows.all().back().round + 1;
  const int rounds = std::min(all_rounds, max_rounds);
  const int width = std::max(x_of(rounds) + 16, 560);
  const int height = y_of(job.ranks()) + 16;
  std::string picture = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(font-family="sans-serif" font-size="11" fill="#333">)"
      "\n"
      R"(<rect width="{0}" height="{1}" fill="white"/>)"
      "\n"
      R"(<text x="12" y="22" font-size="14">{2}</text>)"
      "\n",
      width, height, title);
  picture += grid(job, rounds);
  std::map<std::size_t, std::size_t> parts;
  for (const Arrow& each : arrows.all()) {
    const std::size_t part = parts.try_emplace(each.run.offset_bytes, parts.size()).first->second;
    if (each.round < rounds) picture += arrow(each, colours[part % colours.size()]);
  }
  picture += text(
      12, height - 10, "start",
      fmt::format("A message ends in a dot, or in a ring if it is folded.{}{}",
                  parts.size() > 1 ? " Colours tell parts apart." : "",
                  rounds < all_rounds ? fmt::format(" {} of {} rounds.", rounds, all_rounds) : ""));
  return picture + "</svg>\n";
}

}  // namespace copse::analysis
