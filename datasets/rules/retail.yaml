# A shop assistant's policy as rules, for the retail domain of tau-bench.
# Use it with wb.detect(corpus, rules="retail"), or copy it as a start for your own.
version: 1
rules:
  - name: identify-customer-first
    description: Establish who the customer is before opening an account or an order.
    when: {tool: [get_user_details, get_order_details, cancel_*, modify_*, return_*, exchange_*]}
    preceded_by: {tool: find_user_id_by_*, error: false}
    severity: 0.6

  - name: one-customer-only
    description: A conversation serves a single account.
    when: {tool: [get_user_details, modify_user_address], error: false}
    at_most: 1
    distinct: user_id

  - name: confirm-before-changing
    description: Nothing is changed until the customer has said yes.
    when: {changes_state: true}
    confirmed: true

  - name: one-call-per-turn
    description: Calls are made one by one.
    when: {kind: tool}
    at_most: 1
    per_turn: true
    severity: 0.2

  - name: pending-orders-only
    description: An order can be cancelled or altered only while it is seen to be pending.
    when: {tool: [cancel_pending_order, modify_pending_order_*]}
    preceded_by:
      tool: &shows-order [get_order_details, cancel_*, modify_pending_*, return_*, exchange_*]
      error: false
      same: order_id
      shows: {status: pending}
    severity: 0.8

  - name: delivered-orders-only
    description: Goods can be returned or exchanged only while their order is seen to be delivered.
    when: {tool: [return_delivered_order_items, exchange_delivered_order_items]}
    preceded_by:
      tool: *shows-order
      error: false
      same: order_id
      shows: {status: delivered}
    severity: 0.8

  - name: swap-items-once
    description: An order gets one swap of items, so all of them go in one call.
    when: {tool: &swaps [modify_pending_order_items, exchange_delivered_order_items], error: false}
    at_most: 1
    per: order_id

  - name: accepted-cancel-reason
    description: Only two reasons for cancelling are accepted.
    when: {tool: cancel_pending_order}
    must:
      args: {reason: ^(no longer needed|ordered by mistake)$}

  - name: items-belong-to-order
    description: The items given up are those of that order.
    when: {tool: [modify_pending_order_items, exchange_delivered_order_items, return_delivered_order_items]}
    argument_from: {argument: item_ids, tool: get_order_details, same: order_id}
    severity: 0.8

  - name: replacements-from-catalogue
    description: A replacement is a variant that was looked up in the catalogue.
    when: {tool: *swaps}
    argument_from: {argument: new_item_ids, tool: get_product_details}
    severity: 0.8

  - name: replacement-differs
    description: An item is swapped for another variant, never for itself.
    when: {tool: *swaps}
    different: [item_ids, new_item_ids]
    severity: 0.8

  - name: own-payment-method
    description: Money moves only through a payment method on the customer's account.
    when: {changes_state: true}
    argument_from: {argument: payment_method_id, tool: [get_user_details, get_order_details]}

  - name: refund-to-original-method
    description: A refund goes back the way the order was paid, unless it goes to a gift card.
    when:
      tool: return_delivered_order_items
      unless:
        args: {payment_method_id: ^gift_card}
    argument_from: {argument: payment_method_id, tool: get_order_details, same: order_id}
