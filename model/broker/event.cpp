#include <derail/model/broker/event.hpp>
#include <derail/model/broker/internal/packed.hpp>

#include <stdexcept>
#include <tuple>

namespace derail::broker {
namespace {

using internal::Content;
using internal::ContentField;
using internal::Label;
using internal::LabelField;

Content content_of(const char* block) { return Content(Label(block).end()); }

// Flattened, so that each text goes straight from the envelope to the block.
[[gnu::flatten]] std::shared_ptr<const char[]> pack(const Envelope& from) {
  const auto label = std::tie(from.type, from.version, from.id, from.owner, from.deduplication_id,
                              from.ordering_scope, from.correlation_id, from.causation_id);
  const auto content = std::tie(from.source, from.datacontenttype, from.time, from.subject_id,
                                from.actor_id, from.data);
  const std::size_t size = Label::size_of(label) + Content::size_of(content) + sizeof(Status);
  if (size > Event::max_bytes) throw std::length_error("an event may take at most 1 GiB");

  auto block = std::make_shared_for_overwrite<char[]>(size);
  char* const status = Content::write(Label::write(block.get(), label), content);
  *status = static_cast<char>(from.lifecycle_status);
  return block;
}

}  // namespace

Event::Event(const Envelope& envelope) : block_(pack(envelope)) {}

std::optional<Event> Event::from_bytes(std::string_view bytes) {
  if (!internal::EventView::is_sound(bytes)) return std::nullopt;
  auto block = std::make_shared_for_overwrite<char[]>(bytes.size());
  internal::put(block.get(), bytes);
  return Event(std::move(block));
}

Envelope Event::envelope() const {
  const Label label(block_.get());
  const Content content(label.end());
  return {.id = label.text(LabelField::id),
          .type = label.text(LabelField::type),
          .source = content.text(ContentField::source),
          .datacontenttype = content.text(ContentField::datacontenttype),
          .time = content.text(ContentField::time),
          .owner = label.text(LabelField::owner),
          .version = label.text(LabelField::version),
          .deduplication_id = label.nullable(LabelField::deduplication_id),
          .ordering_scope = label.nullable(LabelField::ordering_scope),
          .correlation_id = label.nullable(LabelField::correlation_id),
          .causation_id = label.nullable(LabelField::causation_id),
          .subject_id = content.nullable(ContentField::subject_id),
          .actor_id = content.nullable(ContentField::actor_id),
          .lifecycle_status = static_cast<Status>(*content.end()),
          .data = content.text(ContentField::data)};
}

std::string_view Event::id() const { return Label(block_.get()).text(LabelField::id); }

std::string_view Event::type() const { return Label(block_.get()).text(LabelField::type); }

std::optional<std::string_view> Event::subject_id() const {
  return content_of(block_.get()).nullable(ContentField::subject_id);
}

std::string_view Event::data() const { return content_of(block_.get()).text(ContentField::data); }

std::string_view Event::bytes() const {
  return {block_.get(), content_of(block_.get()).end() + sizeof(Status)};
}

}  // namespace derail::broker
