#include "engine/study/practice.h"

#include <array>

namespace residua::study {
namespace {

// In each, # comes before a number, * before a colour and ^ before some other word.
constexpr std::array kSentences{
    "By noon the ferry had made #three crossings, and the *grey water was ^calm again.",
    "She ^folded the *blue cloth and laid out #six cups for the visitors.",
    "The recipe ^wants a *red onion, some thyme and #two cloves of garlic.",
    "After #twelve years ^abroad he still wore the same *brown coat to work.",
    "A *yellow crane stood over the ^site for #nine weeks without moving.",
    "Only #four of the seedlings ^survived, all with pale *green leaves.",
    "The *white line marks ^where the river rose #seven feet in one night.",
    "We counted #twenty swans ^beside the *black stumps of the old pier.",
    "Press ^the *orange button and wait #five seconds for the tone.",
    "The choir has #eight altos, ^who wear *purple scarves on feast days.",
    "He mended the *pink kite with ^tape, and it flew for #ten minutes more.",
    "There are #forty steps ^between the *red door and the harbour wall.",
    "The *green folder ^holds the minutes of #eleven meetings held last spring.",
    "It took #three porters to ^lift the *grey trunk on to the train.",
    "Her *white van has done #sixty miles ^since the warning light came on.",
    "The map shows #two paths, ^although the *yellow one floods in winter.",
    "Each *blue tile was fired for #fifteen hours and ^cooled overnight.",
    "They planted #thirty pear trees in the *brown field behind the ^school.",
    "A *black cat slept ^through all #five acts of the play last night.",
    "The lamp turns *orange about #six minutes before the ^battery runs out."};

// Real tokens are often pieces of words. In each of these, the piece is in brackets.
constexpr std::array kPieces{"Please ret[urn] the key to the porter before six.",
                             "The stubble was left to b[urn] for most of the day.",
                             "Take the second t[urn] after the bridge.",
                             "Sat[urn] rose an hour after the moon had set.",
                             "They had to adjo[urn] the meeting until Monday.",
                             "She kept a jo[urn]al of the whole crossing.",
                             "The flat is let with all its f[urn]iture.",
                             "Owls and most moths are noct[urn]al creatures.",
                             "He won the chess to[urn]ament at his third attempt.",
                             "The butter was made in a wooden ch[urn] by the door."};

Practice word_pieces() {
  Practice practice{.lesson =
                        "Every mark is on the token “urn”. One token is a rule too, even if "
                        "it is only a piece of a word."};
  for (const std::string sentence : kPieces) {
    const std::size_t open = sentence.find('[');
    const std::size_t close = sentence.find(']');
    practice.item.snippets.push_back({{{sentence.substr(0, open)},
                                       {sentence.substr(open + 1, close - open - 1), kFullShade},
                                       {sentence.substr(close + 1)}},
                                      1,
                                      0,
                                      2});
  }
  practice.expected.interpretable = true;
  return practice;
}

Passage marked_at(std::string_view sentence, char sign, int shade) {
  const std::size_t start = sentence.find(sign) - 1;
  const std::size_t end = sentence.find_first_of(" ,.", start + 1);
  Passage passage{.marked = 1, .last = 2};
  for (const std::string_view part :
       {sentence.substr(0, start), sentence.substr(start, end - start), sentence.substr(end)}) {
    std::string text(part);
    std::erase_if(text, [](char c) { return c == '#' || c == '*' || c == '^'; });
    passage.spans.push_back({text});
  }
  passage.spans[1].shade = shade;
  return passage;
}

std::vector<Passage> passages(std::string_view signs, std::size_t first, bool shaded = true) {
  std::vector<Passage> all(signs.size());
  for (std::size_t i = 0; i < signs.size(); ++i) {
    all[i] = marked_at(kSentences.at((first + i) % kSentences.size()), signs[i],
                       shaded ? kFullShade - static_cast<int>(i) / 6 : 0);
  }
  return all;
}

Practice rated(std::string_view signs, bool interpretable, std::string lesson) {
  Practice practice{.lesson = std::move(lesson)};
  practice.item.snippets = passages(signs, 0);
  practice.expected.interpretable = interpretable;
  return practice;
}

Practice lined_up(std::string_view signs, std::size_t first, std::string lesson) {
  Practice practice{.lesson = std::move(lesson)};
  practice.item.snippets = passages(signs, first);
  practice.expected.intruder = static_cast<Index>(signs.find('^'));
  return practice;
}

std::vector<Practice> graded_practice(TaskKind task) {
  if (task == TaskKind::Intruder) {
    return {lined_up("###^#", 0, "Four marks are on numbers; the fourth snippet's is not."),
            lined_up("*^***", 5, "Four marks are on colours; the second snippet's is not.")};
  }
  if (task == TaskKind::Spectrum) {
    constexpr std::string_view kSigns = "#^#*##";
    Practice numbers = rated("######^###", true,
                             "Numbers explain 9 of the 10 firings. Of the further snippets, the "
                             "second and the fourth did not fit.");
    numbers.item.examples = passages(kSigns, 10, false);
    for (const char sign : kSigns) numbers.expected.fits.push_back(sign == '#');
    return {numbers, word_pieces(),
            rated("*^**^^*^**", false, "Colours explain only 6 of the 10 firings: less than 80%.")};
  }
  return {rated("#######^########^###", true,
                "Numbers explain 18 of the 20 firings. That is 90%, so it is interpretable."),
          word_pieces(), rated("^^^^^^^^^^^^^^^^^^^^", false, "No one rule explains these words."),
          rated("**^*^**^^*^**^*^**^*", false,
                "Colours explain 12 of the 20 firings. That is 60%: a pattern, but short of 80%.")};
}

}  // namespace

std::vector<Practice> practice_for(TaskKind task, Shading shading) {
  std::vector<Practice> all = graded_practice(task);
  if (shading == Shading::Graded) return all;
  for (Practice& practice : all) {
    for (Passage& snippet : practice.item.snippets)
      snippet.spans[snippet.marked].shade = kFullShade;
  }
  return all;
}

}  // namespace residua::study
