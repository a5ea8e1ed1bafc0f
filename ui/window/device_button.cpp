#include <QMenu>

#include "engine/compute/cpu/multiply.h"
#include "engine/model/precision_advice.h"
#include "ui/widgets/controls.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

/// Shows where the current model runs, and why. Its menu moves the model.
class DeviceButton final : public QPushButton {
 public:
  explicit DeviceButton(ModelStore& models) : models_(models) {
    setAccessibleName("Device");
    setProperty("role", "status");
    setFocusPolicy(Qt::TabFocus);
    setMenu(new QMenu(this));
    connect(menu(), &QMenu::aboutToShow, this, &DeviceButton::fill_menu);
    connect(&models, &ModelStore::current_changed, this, &DeviceButton::refresh);
    connect(&models, &ModelStore::device_changed, this, &DeviceButton::refresh);
    refresh();
  }

 private:
  void refresh() {
    const Device wish = models_.device().device;
    const ModelPtr& open = models_.current();
    setText(open                   ? literal_caption(qt(open->model->backend->description()))
            : wish == Device::Auto ? "Automatic device"
            : wish == Device::Cpu  ? "CPU"
                                   : "GPU");
    const auto advice = open ? precision_advice(*open->model) : std::nullopt;
    setToolTip(literal_tooltip(advice ? qt(advice->cost)
                               : open && !open->device_note.empty()
                                   ? qt(open->device_note)
                                   : "Choose where the model runs."));
  }

  void fill_menu() {
    menu()->clear();
    const ModelPtr& open = models_.current();
    const DeviceRequest now = open ? open->device : models_.device();
    if (open && !open->device_note.empty()) {
      const QString note = fontMetrics().elidedText(qt(open->device_note), Qt::ElideRight, 640);
      menu()->addAction(literal_caption(note))->setEnabled(false);
      menu()->addSeparator();
    }
    const auto add = [&](const QString& text, Device device, Precision precision) {
      const DeviceRequest request{device, precision, now.threads};
      QAction* action =
          menu()->addAction(text, this, [this, request] { models_.set_device(request); });
      action->setCheckable(true);
      action->setChecked(now.device == device &&
                         (device == Device::Auto || now.precision == precision));
    };
    add("Automatic", Device::Auto, Precision::Float32);
    add("CPU", Device::Cpu, Precision::Float32);
    if (cpu::has_bf16()) add("CPU, BF16 products (about 2 digits)", Device::Cpu, Precision::Bf16);
    add("GPU, float32", Device::Cuda, Precision::Float32);
    add("GPU, TF32 products (about 3 digits)", Device::Cuda, Precision::Tf32);
    add("GPU, BF16 products (about 2 digits)", Device::Cuda, Precision::Bf16);
    add("GPU, FP16 products (about 3 digits)", Device::Cuda, Precision::Fp16);
  }

  ModelStore& models_;
};

}  // namespace

QWidget* make_device_button(ModelStore& models) { return new DeviceButton(models); }

}  // namespace residua::ui
