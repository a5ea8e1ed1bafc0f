#include "ui/state/study_store.h"

#include <QSettings>

#include "engine/core/strings.h"
#include "ui/charts/theme.h"
#include "ui/state/examples.h"

namespace residua::ui {
namespace {

constexpr auto kAppend = study::Journal::Access::Append;

}  // namespace

OpenStudy::OpenStudy(const fs::path& path) : study(fs::absolute(path)) {
  if (!study.unblinded().empty()) report.emplace(analyse(study));
}

StudyStore::StudyStore(JobRunner& runner, ModelStore& models, const DictionaryStore& dictionary)
    : models_(models),
      dictionary_(dictionary),
      job_(runner, Lane::Files),
      creating_(runner, Lane::Scan) {
  connect(&job_, &Job::changed, this, [this] {
    if (job_.error()) emit failed(*job_.error());
    emit changed();
  });
  // The wizard shows why it failed.
  connect(&creating_, &Job::changed, this, &StudyStore::changed);
}

bool StudyStore::is_busy() const {
  return job_.state() == Job::State::Running || creating_.state() == Job::State::Running;
}

void StudyStore::set(StudyPtr study) {
  current_ = std::move(study);
  QSettings().setValue("last_study", qt(current_->study.path().string()));
  emit changed();
}

void StudyStore::open(const fs::path& path) {
  job_.start("Opening the study", [this, path](const Task&) -> Job::Delivery {
    return [this, study = std::make_shared<const OpenStudy>(path)] {
      set(study);
      emit opened();
    };
  });
}

void StudyStore::create(const fs::path& path, const study::Plan& plan, const CorpusRequest& corpus,
                        IfShadingLeaks if_leaks) {
  const DeviceRequest device = models_.device();
  const DictionaryRequest dictionary = dictionary_.request();
  creating_.start("Making the study", [=, this](const Task& task) -> Job::Delivery {
    study::Plan scanned = plan;
    Devices devices(device);
    scan_arms(scanned, path, corpus, devices, task, dictionary);
    const study::Sample sample = draw_sample(scanned, task);
    const study::DisplayCheck check =
        check_display(sample.items, sample.key.items, std::ssize(scanned.arms));
    if (if_leaks == IfShadingLeaks::Ask && check.fires() && check.is_of_shading)
      return [this, finding = qt(finding_of(check, scanned))] { emit shading_leaks(finding); };
    study::Study::create(path, scanned, sample);
    return [this, study = std::make_shared<const OpenStudy>(path)] {
      set(study);
      emit opened();
    };
  });
}

void StudyStore::try_out(study::Trial kind) {
  std::vector<std::string> corpus;
  for (const QString& path : text_on_this_machine()) corpus.push_back(path.toStdString());
  const DeviceRequest device = models_.device();
  creating_.start("Making the study", [=, this](const Task& task) -> Job::Delivery {
    try {
      Devices devices(device);
      return [=, this,
              made = std::make_shared<const OpenStudy>(make_trial(kind, corpus, devices, task))] {
        set(made);
        emit opened();
        if (kind == study::Trial::ToRate) rate_here(0);
      };
    } catch (const Error& error) {
      return [this, error] { emit failed(error); };
    }
  });
}

void StudyStore::run(const QString& label, std::function<std::string(const OpenStudy&)> step) {
  job_.start(label, [this, open = current_, step = std::move(step)](const Task&) -> Job::Delivery {
    return [this, said = qt(step(*open))] { emit noted(said); };
  });
}

void StudyStore::write_packets(const fs::path& folder, bool as_pages) {
  run("Writing packets", [folder, as_pages](const OpenStudy& open) {
    const study::Study study(open.study.path());
    for (Index rater = 0; rater < std::ssize(study.plan().raters); ++rater)
      as_pages ? study.write_page(folder, rater) : study.write_packet(folder, rater);
    return "Each rater's packet is in " + printable(folder.string()) +
           ". Send each their own, and keep the study's file to yourself: it holds the key.";
  });
}

void StudyStore::import(const std::vector<fs::path>& packets, bool merge) {
  const fs::path path = current_->study.path();
  job_.start("Importing answers", [=, this](const Task&) -> Job::Delivery {
    std::vector<std::string> lines;
    std::optional<fs::path> forked;
    bool refused = false;
    study::Study study(path, kAppend);
    for (const fs::path& packet : packets) {
      try {
        lines.push_back(study.import(packet, merge).summary());
      } catch (const Error& error) {
        lines.emplace_back(error.what());
        refused = true;
        if (dynamic_cast<const study::Diverged*>(&error) != nullptr) forked = packet;
      }
    }
    finish_if_trial(study);
    return [=, this, said = join(lines, "\n"), open = std::make_shared<const OpenStudy>(path)] {
      set(open);
      forked    ? emit diverged({said, ""}, *forked)
      : refused ? emit failed({said, ""})
                : emit noted(qt(said));
    };
  });
}

void StudyStore::change(const QString& label, std::function<void(study::Study&)> step) {
  job_.start(
      label,
      [this, path = current_->study.path(), step = std::move(step)](const Task&) -> Job::Delivery {
        study::Study study(path, kAppend);
        step(study);
        return [this, open = std::make_shared<const OpenStudy>(path)] {
          set(open);
          emit noted({});
        };
      });
}

void StudyStore::lock() { change("Locking", &study::Study::lock); }

void StudyStore::unblind() { change("Unblinding", &study::Study::unblind); }

void StudyStore::open_packet(const fs::path& path) {
  job_.start("Opening the packet", [this, path](const Task&) -> Job::Delivery {
    // Moved out on delivery, so that the window alone holds the file.
    return [this, packet = std::make_shared<std::shared_ptr<study::Packet>>(
                      std::make_shared<study::Packet>(path, kAppend))] {
      emit packet_opened(std::exchange(*packet, nullptr));
    };
  });
}

void StudyStore::rate_here(Index rater) {
  job_.start("Opening the packet", [this, rater, path = current_->study.path()](const Task&) {
    const fs::path packet =
        study::Study(path).write_packet(fs::path(path).replace_extension("packets"), rater);
    return Job::Delivery([this, packet] {
      own_packet_ = packet;
      QMetaObject::invokeMethod(
          this, [this, packet] { open_packet(packet); }, Qt::QueuedConnection);
    });
  });
}

void StudyStore::rating_ended() {
  const fs::path packet = std::exchange(own_packet_, {});
  if (current_ && !packet.empty()) import({packet});
}

}  // namespace residua::ui
