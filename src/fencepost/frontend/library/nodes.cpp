// Serves: _ZSt\d+_Rb_tree_|_ZNSt8__detail15_List_node_base|_ZNKSt8__detail20_Prime_rehash_policy
// What libstdc++ keeps out of line for its maps, sets and lists. Trees are not balanced, and tables never rehash.
#include <list>
#include <map>
#include <unordered_map>

namespace std {
using Node = _Rb_tree_node_base;

// The header is the only red node. Its parent is the root, and its children are the first and last nodes.
static Node* neighbour(Node* node, Node* Node::*ahead, Node* Node::*behind) {
  if (node->_M_color == _S_red) return node->*behind;
  if (Node* below = node->*ahead) {
    while (below->*behind) below = below->*behind;
    return below;
  }
  while (node->_M_parent->_M_color != _S_red && node->_M_parent->*ahead == node) node = node->_M_parent;
  return node->_M_parent;
}

Node* _Rb_tree_increment(Node* node) throw() { return neighbour(node, &Node::_M_right, &Node::_M_left); }
Node* _Rb_tree_decrement(Node* node) throw() { return neighbour(node, &Node::_M_left, &Node::_M_right); }
const Node* _Rb_tree_increment(const Node* node) throw() { return _Rb_tree_increment(const_cast<Node*>(node)); }
const Node* _Rb_tree_decrement(const Node* node) throw() { return _Rb_tree_decrement(const_cast<Node*>(node)); }

void _Rb_tree_insert_and_rebalance(const bool on_left, Node* node, Node* parent, Node& header) throw() {
  *node = {_S_black, parent, nullptr, nullptr};
  if (parent == &header) {
    header._M_parent = header._M_left = header._M_right = node;
    return;
  }
  Node* Node::*side = on_left ? &Node::_M_left : &Node::_M_right;
  parent->*side = node;
  if (header.*side == parent) header.*side = node;
}

Node* _Rb_tree_rebalance_for_erase(Node* const node, Node& header) throw() {
  Node *next = _Rb_tree_increment(node), *heir = node->_M_right ? node->_M_right : node->_M_left;
  if (header._M_right == node) header._M_right = _Rb_tree_decrement(node);
  if (header._M_left == node) header._M_left = next;
  if (node->_M_right && node->_M_left) (next->_M_left = node->_M_left)->_M_parent = next;
  Node* parent = node->_M_parent;
  (parent == &header ? header._M_parent : parent->_M_left == node ? parent->_M_left : parent->_M_right) = heir;
  if (heir) heir->_M_parent = parent;
  return node;
}

namespace __detail {
void _List_node_base::_M_hook(_List_node_base* const before) noexcept {
  _M_next = before;
  _M_prev = before->_M_prev;
  _M_prev->_M_next = before->_M_prev = this;
}

void _List_node_base::_M_unhook() noexcept {
  _M_prev->_M_next = _M_next;
  _M_next->_M_prev = _M_prev;
}

void _List_node_base::_M_transfer(_List_node_base* const first, _List_node_base* const last) noexcept {
  if (this == last) return;
  _List_node_base* const final = last->_M_prev;
  (first->_M_prev->_M_next = last)->_M_prev = first->_M_prev;
  (first->_M_prev = _M_prev)->_M_next = first;
  (_M_prev = final)->_M_next = this;
}

static void move_all(_List_node_base& from, _List_node_base& to) {
  if (from._M_next != &from) to._M_transfer(from._M_next, &from);
}

void _List_node_base::swap(_List_node_base& a, _List_node_base& b) noexcept {
  _List_node_base spare = {&spare, &spare};
  move_all(a, spare);
  move_all(b, a);
  move_all(spare, b);
}

void _List_node_base::_M_reverse() noexcept {
  _List_node_base* node = this;
  do {
    std::swap(node->_M_next, node->_M_prev);
    node = node->_M_prev;
  } while (node != this);
}

size_t _Prime_rehash_policy::_M_next_bkt(size_t) const { return 1; }
pair<bool, size_t> _Prime_rehash_policy::_M_need_rehash(size_t, size_t, size_t) const { return {false, 0}; }
}  // namespace __detail
}  // namespace std
