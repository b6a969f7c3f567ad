from decimal import Decimal

import factory
from django.contrib.auth import get_user_model
from store.models import Order, Product


class CustomerFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = get_user_model()

    username = factory.Sequence("customer{}".format)


class ProductFactory(factory.django.DjangoModelFactory):
    """A page shows these values to the model, so they are fixed: random ones would not replay."""

    class Meta:
        model = Product

    name = "Blue mug"
    price = Decimal("12.50")


class OrderFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Order

    customer = factory.SubFactory(CustomerFactory)
