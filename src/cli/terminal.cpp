#include "terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <system_error>

#include "connection.h"
#include "text.h"

namespace ree::cli {
namespace {

// For a terminal that reports no size, such as a serial console.
constexpr std::size_t kDefaultTerminalWidth = 80;
constexpr char kEndOfTransmission = 4;  // Ctrl-D

// While an instance exists, keys arrive without echo or Enter, and the signals that would end or
// stop the process are blocked and readable from get_signal_descriptor().
class ScopedKeyMode {
 public:
  ScopedKeyMode() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP})
      sigaddset(&signals, signal);
    // In a background job, tcdrain waits for the foreground, so that the shell's mode is not saved.
    if (tcdrain(STDIN_FILENO) == 0 && tcgetattr(STDIN_FILENO, &saved_mode_) == 0) {
      signal_descriptor_ = signalfd(-1, &signals, SFD_CLOEXEC);
    }
    if (signal_descriptor_ < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot read from the terminal");
    }
    pthread_sigmask(SIG_BLOCK, &signals, &saved_mask_);
    termios mode = saved_mode_;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &mode);
  }

  ~ScopedKeyMode() {
    tcsetattr(STDIN_FILENO, TCSANOW, &saved_mode_);
    close(signal_descriptor_);
    pthread_sigmask(SIG_SETMASK, &saved_mask_, nullptr);
  }

  ScopedKeyMode(const ScopedKeyMode&) = delete;
  ScopedKeyMode& operator=(const ScopedKeyMode&) = delete;

  [[nodiscard]] int get_signal_descriptor() const { return signal_descriptor_; }

 private:
  termios saved_mode_{};
  sigset_t saved_mask_{};
  int signal_descriptor_ = -1;
};

// `input` is the result of one read, which holds a whole escape sequence.
std::optional<char> decode_key(std::string_view input) {
  if (input == "\x1b[C" || input == "\x1bOC") return ' ';
  if (input == "\x1b[D" || input == "\x1bOD" || input == "\x7f") return '\b';
  if (input.size() != 1) return std::nullopt;
  return input[0] == '\r' ? '\n' : input[0];
}

}  // namespace

std::size_t get_terminal_width(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return kUnlimitedWidth;
  return size.ws_col == 0 ? kDefaultTerminalWidth : size.ws_col;
}

std::string format_error_output(std::string_view message) {
  std::istringstream lines(escape_control_characters(message, "\n"));
  std::string text;
  for (std::string line; std::getline(lines, line);)
    text += format_paragraph(line, get_terminal_width(STDERR_FILENO));
  return text;
}

std::string apply_style(Style style, const std::string& text) {
  const char* no_color = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  if (isatty(STDOUT_FILENO) == 0 || (no_color != nullptr && *no_color != 0) ||
      terminal == nullptr || std::string_view(terminal) == "dumb") {
    return text;
  }
  return "\x1b[" + std::to_string(static_cast<int>(style)) + "m" + text + "\x1b[0m";
}

char read_key(const std::string& prompt, const std::string& keys) {
  while (true) {
    const ScopedKeyMode mode;
    std::cout << prompt << std::flush;
    std::array<pollfd, 2> sources{
        {{STDIN_FILENO, POLLIN, 0}, {mode.get_signal_descriptor(), POLLIN, 0}}};
    while (poll(sources.data(), sources.size(), -1) < 0 || sources[1].revents == 0) {
      if (sources[0].revents == 0) continue;
      std::array<char, 4096> input{};
      const ssize_t size = read(STDIN_FILENO, input.data(), input.size());
      const std::optional<char> key = size > 0 ? decode_key({input.data(), input.data() + size})
                                               : std::optional(kEndOfTransmission);
      if (key == kEndOfTransmission) return 0;
      if (key && keys.contains(*key)) return *key;
    }
    std::cout << std::endl;  // NOLINT(performance-avoid-endl): the process may stop next.
    signalfd_siginfo signal{};
    if (read(mode.get_signal_descriptor(), &signal, sizeof signal) < 0) continue;
    if (signal.ssi_signo == SIGINT || signal.ssi_signo == SIGTERM) throw Interrupted();
    // It takes effect once the mode is restored. After SIGTSTP and SIGCONT, the prompt is repeated.
    raise(static_cast<int>(signal.ssi_signo));
  }
}

}  // namespace ree::cli
