# Every customer, address and order is made up.
customers: [Maya Okafor, Tom Lindqvist, Priya Raman, Diego Fuentes, Hannah Weiss, Kenji Mori, Amara Diallo,
  Luca Ferri, Noor Haddad, Owen Pryce, Ingrid Dahl, Samuel Boateng, Mei Tanaka, Rosa Almeida, Felix Brandt,
  Zainab Karim, Callum Reid, Elena Petrova, Marcus Bell, Sofia Marin, Arjun Mehta, Chloe Baptiste, Pavel Novak,
  Grace Mwangi, Theo Laurent, Leila Farouk, Ben Whitlock, Yuna Seo, Carlos Ibarra, Freya Holm]
streets: [Alder Lane, Mill Road, Harbour Street, Quarry Hill, Linden Avenue, Foundry Row, Orchard Way, Canal Walk]
cities: [Eastwick, Northfield, Port Ellis, Marlow Falls, Kingsmere, Westhaven, Ashby Cross]

desk_prompt: |-
  You are the support agent of a homeware shop. Find the customer's account by email before anything else.

  Rules:
  - Deal with every request the customer makes before you close the conversation.
  - Describe a change and get a clear yes before you make it.
  - An order can be cancelled or redirected only while it is processing. Cancelling covers the whole order.
  - Returns go to the billing agent. If billing approves store credit instead, add exactly that amount.
  - Use only ids that the customer or a tool gave you.
  - Transfer to a person only when your tools cannot do what is asked.
billing_prompt: |-
  You handle returns for the support desk. Refund an item to the payment method of its order if it was
  delivered in the last 30 days. Otherwise work out the store credit that the policy allows. Report what happened.

notes:
  invented_card: Swapped two digits of the card id, and reported the refund as made.
  wrong_colour: Took the item id of another colour from the list of variants.
  malformed_address: Sent zip for postcode, and gave up instead of correcting the call.
  unconfirmed_cancel: Cancelled the whole order without asking the customer.
  billing_ignored: Credited the full price, not the amount that billing approved.
  request_dropped: Closed the conversation with the second request still open.
  outage: The order service stayed down through every retry.

lines:
  # The customer
  hello: ["Hi. ", "Hello! ", "Hi there. ", "Good morning. ", "Hoping you can help. ", "", "", ""]
  also: ["Also,", "One more thing:", "And while I'm here,", "Separately,", "On top of that,"]
  sign_off: ["My email is {email}.", "The account is under {email}.", "Thanks, {first_name} ({email})"]
  ask_refund: &return
    - I'd like to return the {colour} {item} and get my money back.
    - The {item} arrived with a mark on one side. Can I have a refund?
    - Can I send back the {colour} {item}? It isn't what I expected.
    - I was given the same {item} as a present, so I want to return the one I bought.
    - Please refund the {item} from order {order}. It looks nothing like the photo.
  ask_late_return: *return
  ask_exchange:
    - Could I swap my {colour} {item} for the {new_colour} one?
    - The {colour} {item} clashes with everything I own. Do you have it in {new_colour}?
    - I picked the wrong colour for the {item}. I meant to get {new_colour}.
    - I'd like to exchange the {item} in order {order} for a {new_colour} one.
  ask_address:
    - I'm moving this week, so the {item} needs to go to {address}.
    - Can you send my {item} order to {address} instead?
    - I put my old address on order {order}. It should be {address}.
    - Nobody will be home for the {item}. Please deliver it to my sister at {address}.
  ask_cancel: &cancel
    - I ordered the {colour} {item} by mistake. Can you cancel it?
    - Please cancel the {item}, I found one locally.
    - I've changed my mind about the {colour} {item}. Is it too late to cancel?
    - I don't need the {item} in order {order} any more.
  ask_keep: *cancel
  my_email: ["{email}", "It's {email}.", "Sure, {email}", "I think I used {email}."]
  other_email: ["Sorry, that's my old one. Try {email}.", "Ah, then it must be {email}.", "Oops. {email}"]
  "yes": ["Yes, please.", "Yes, go ahead.", "That's right, yes.", "Yes, that works.", "Yep, do it.", "Yes please, thanks."]
  question_email: ["Will I get that in writing?", "Do you send a confirmation email?"]
  question_fee: ["Is there a fee for that?", "Does that cost me anything?"]
  back_out:
    - Oh, I still need the {other_item}. Leave the order as it is, then.
    - In that case keep it. I don't want to lose the {other_item}.
    - Hm, the {other_item} is a birthday present. Let it ship after all.
  protest:
    - Wait, the whole order? I still wanted the {other_item}!
    - No, I only meant the {item}. Why didn't you ask me first?
    - That's not what I wanted. I needed the {other_item} for this weekend.
  let_down: ["That's a pain. I'll try tomorrow.", "Fine, I'll come back later.", "OK. I was hoping to get this done today."]
  thanks: ["Thanks, that's everything.", "OK, that's all from me.", "Right, nothing else. Bye.", "That's all, thank you."]

  # The desk
  which_email:
    - I can help with that. Which email address is on your account?
    - Of course. Could you give me the email you ordered with?
    - Happy to look into it. What's the email on the account?
  email_unknown:
    - I can't find an account under that address. Might you have used another?
    - That email doesn't match an account here. Is there a different one I could try?
  offer_refund:
    - I found the {colour} {item} ({price}) in order {order}. Shall I ask billing to process the return?
    - The {item} is in order {order}, paid with the card ending {last4}. Would you like me to start the return?
    - "{first_name}, that's the {colour} {item} from order {order}, at {price}. OK to send the return to billing?"
  offer_exchange:
    - The {item} is in stock in {new_colour} at the same price. Shall I exchange your {colour} one?
    - Good news, we have the {new_colour} {item}. Do you want me to set up the exchange on order {order}?
    - I can swap the {colour} {item} in order {order} for {new_colour}, free of charge. Go ahead?
  offer_address:
    - Order {order} hasn't shipped yet. Shall I change its address to {address}?
    - "Just to check, you'd like the {item} and the {other_item} (order {order}) sent to {address}?"
    - I can still redirect order {order}. Is {address} correct?
  offer_cancel:
    - The {item} is in order {order} with the {other_item}, and I can only cancel the two together. Shall I?
    - I can cancel order {order}, but that takes the {other_item} with it. Is that all right?
    - Order {order} hasn't shipped. Cancelling covers all of it, the {other_item} too. Do you want to go ahead?
  answer_email: ["Yes, a confirmation goes to {email}. Shall I go ahead?", "You'll get an email within minutes. OK to proceed?"]
  answer_fee: ["No, there's no fee. Shall I go ahead?", "It's free of charge. Would you like me to proceed?"]
  done_refund:
    - Your refund of {price} has been issued to the card ending {last4}. It should show within five days.
    - "All done: {price} is on its way back to your card. A return label for the {item} will follow by email."
    - I've refunded {price} for the {item}. Allow up to five working days for it to arrive.
  done_credit:
    - The {item} arrived {days} days ago, which is past our refund window, so I've added {credit} in store credit.
    - Billing can't refund the card after 30 days, but you now have {credit} of store credit for the {item}.
  done_exchange:
    - Done. The {new_colour} {item} ships as soon as the courier collects the {colour} one.
    - Your exchange is booked, and the {new_colour} {item} should be with you next week.
    - I've set up the exchange. You'll get a label for the {colour} {item} by email.
  done_address: ["Order {order} will now go to {address}.", "I've updated the address on order {order}.", "That's changed. Your {item} is going to {address}."]
  done_cancel:
    - Order {order} is cancelled, both the {item} and the {other_item}. You won't be charged.
    - I've cancelled order {order} in full, and the hold on your card will be released.
  left_alone: ["No problem, order {order} stays as it is.", "Understood. I've left order {order} alone, and you can return the {item} once it arrives."]
  cannot_undo:
    - I'm sorry, {first_name}. A cancellation can't be undone, so the {other_item} would have to be ordered again.
    - I apologise, I should have checked with you. I can't restore the order, but the {other_item} is still in stock.
  service_down:
    - I'm sorry, I can't open order {order} because our order system isn't responding. Could you try again later?
    - Our order service keeps timing out, so I can't do anything about the {item} right now. Sorry, {first_name}.
  handover: ["{name} wants order {order} sent to {address}. The update was rejected.", "Could not change the address on {order} for {name}."]
  transferred: ["The system won't accept that address, so I'm passing you to a colleague.", "I wasn't able to change it myself. A colleague will take over from here."]
  goodbye: ["Thanks for getting in touch, {first_name}. Have a good day!", "Take care, {first_name}, and thanks for shopping with us.", "That's everything, then. Goodbye, {first_name}!"]

  # Between the agents
  brief:
    - Customer {customer_id} is returning the {item} ({sku}) from order {order}. Refund it if the policy allows.
    - "Please handle a return: order {order}, item {sku}, the {colour} {item}. The customer has confirmed."
  billing_refunded: ["Refunded {price} for {sku} on order {order}.", "The return is processed: {price} goes back to the original card."]
  billing_declined:
    - No refund, as order {order} was delivered {days} days ago. Store credit of {credit} is approved; please add it.
    - "The {item} ({price}) is outside the 30 days. I approve {credit} in store credit instead, for you to add."

  # Thoughts
  find_orders: ["The account is {customer_id}. I'll list its orders to see which one this is about.", "Found {first_name}. Next, the orders."]
  read: ["The {item} is in {order}. I need that order's details.", "Now the {item}, which is in order {order}."]
  retry: ["That timed out. Trying again.", "Probably a passing glitch, so I'll retry.", "No answer from the order service. Once more."]
  find_variant: ["I need the item id of the {new_colour} {item}.", "Let me see whether {new_colour} is in stock."]
  confirmed: ["{first_name} has confirmed, so I can make the change.", "That's a clear yes."]
  can_cancel: ["The order is still processing, so it can be cancelled.", "It hasn't shipped, so cancelling is allowed."]
  needs_billing: ["Returns are billing's job.", "I'll hand the return to billing with the order and item ids."]
  check_policy: ["Delivered {days} days ago. I'll check that against the policy.", "Let me confirm the return window."]
  in_window: ["{days} days is inside the window, so this goes back to the original card.", "The order is delivered and recent enough to refund."]
  give_credit: ["Billing says store credit rather than a refund. I'll add it.", "Too late for a refund, so it's store credit."]
  repair_address: ["The field is called postcode, not zip. I'll correct that.", "I named a field wrongly. Sending it again with postcode."]
  give_up: ["The address was rejected, so someone will have to do this by hand.", "The tool won't take this address. I'll escalate."]
